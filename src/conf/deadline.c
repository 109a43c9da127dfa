// SPDX-License-Identifier: GPL-2.0-or-later
#include "conf/deadline.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "wire/job.h"

// It asks this often, and once more this long before the end: the expected one, and the one that squeue gave.
static const double ASK_EVERY_S = 600, FIRST_ASK_S = 15, LAST_ASK_S = 10;
// A pace counts after a tenth of the time that is left, within these bounds.
static const double LEAST_TELLING_S = 3, MOST_TELLING_S = 60;

static deadline_t unknown(uint32_t job, double ask_s)
{
    return (deadline_t){.job = job, .end_s = INFINITY, .due_s = INFINITY, .ask_s = job ? ask_s : INFINITY};
}

static double seconds_until(int64_t moment)
{
    return moment ? difftime(moment, time(NULL)) : INFINITY;
}

deadline_t deadline_begin(uint32_t job, double ask_s)
{
    deadline_t deadline = unknown(job, ask_s);
    wire_job_t start;
    if (job && wire_job_find(job, &start)) {
        double left_s = seconds_until(start.end_at);
        deadline.ask_s += fmax(0, fmin(ASK_EVERY_S, left_s - FIRST_ASK_S));
        deadline.expected_s = ask_s + fmin(left_s, seconds_until(start.deadline));
    }
    return deadline;
}

void deadline_forget(deadline_t *deadline, double ask_s)
{
    if (deadline->squeue) {
        kill(deadline->squeue, SIGKILL);
        waitpid(deadline->squeue, NULL, 0);
        close(deadline->answer);
    }
    bool has_warned = deadline->has_warned;
    *deadline = unknown(deadline->job, ask_s);
    deadline->has_warned = has_warned;
}

static void ask(deadline_t *deadline)
{
    char job[32];
    snprintf(job, sizeof job, "--jobs=%u", deadline->job);
    // The user's own filters could hide the job.
    char *words[] = {"env",
                     "--unset=SQUEUE_ACCOUNT",
                     "--unset=SQUEUE_LICENSES",
                     "--unset=SQUEUE_NAMES",
                     "--unset=SQUEUE_PARTITION",
                     "--unset=SQUEUE_QOS",
                     "--unset=SQUEUE_USERS",
                     "SLURM_TIME_FORMAT=%s",
                     "squeue",
                     "--noheader",
                     "--Format=JobID,TimeLeft,Deadline",
                     "--states=running",
                     job,
                     NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    deadline->answer = memfd_create("squeue", MFD_CLOEXEC);
    if (posix_spawn_file_actions_adddup2(&actions, deadline->answer, STDOUT_FILENO) ||
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) ||
        posix_spawnp(&deadline->squeue, *words, &actions, NULL, words, environ)) {
        close(deadline->answer);
        deadline->squeue = 0;
    }
    posix_spawn_file_actions_destroy(&actions);
    deadline->ask_s = INFINITY;
    deadline->expected_s = 0;
}

// [[DAYS-]HOURS:]MINUTES:SECONDS, or a word where there is no limit.
static double read_left_s(char *text)
{
    double days = strchr(text, '-') ? strtod(text, &text) : 0, seconds = 0;
    if (!strchr(text, ':'))
        return INFINITY;
    do
        seconds = 60 * seconds + strtol(text + (*text == '-' || *text == ':'), &text, 10);
    while (*text == ':');
    return 86400 * days + seconds;
}

// The id of an array's last task is also that of the whole array.
static void take_answer(deadline_t *deadline, double now_s)
{
    FILE *answer = lseek(deadline->answer, 0, SEEK_SET) == 0 ? fdopen(deadline->answer, "r") : NULL;
    for (char job[32], left[32], due[32]; answer && fscanf(answer, "%31s %31s %31s", job, left, due) == 3;) {
        if (strtoul(job, NULL, 10) != deadline->job)
            continue;
        time_t due_at = strtoll(due, NULL, 10);
        deadline->end_s = now_s + read_left_s(left);
        deadline->due_s = due_at > 0 ? now_s + difftime(due_at, time(NULL)) : INFINITY;
    }
    if (answer)
        fclose(answer);
    deadline->squeue = 0;
    double until_last_s = deadline->end_s - LAST_ASK_S - now_s;
    deadline->ask_s = now_s + (until_last_s > 1 ? fmin(until_last_s, ASK_EVERY_S) : ASK_EVERY_S);
}

void deadline_tend(deadline_t *deadline, double now_s)
{
    if (deadline->squeue && waitpid(deadline->squeue, NULL, WNOHANG) != 0)
        take_answer(deadline, now_s);
    if (now_s >= deadline->ask_s)
        ask(deadline);
}

static const char *in_words(double time_s, char text[32])
{
    if (time_s < 120)
        snprintf(text, 32, "%.0f s", ceil(time_s));
    else
        snprintf(text, 32, time_s < 7200 ? "%.0f min" : "%.1f h", time_s / (time_s < 7200 ? 60 : 3600));
    return text;
}

const char *deadline_warning(deadline_t *deadline, deadline_pace_t pace, double now_s)
{
    static char text[192];
    double allowed_s =
        (deadline->expected_s ? deadline->expected_s : fmin(deadline->end_s, deadline->due_s)) - now_s;
    // The mean rate is too low while the first long items run, and the recent one in a run of long items.
    double left_s = fmin(pace.left_s, pace.waiting * pace.spent_s / pace.done);
    if (deadline->has_warned || pace.done == 0 || !(left_s > allowed_s) ||
        pace.spent_s < fmin(fmax(allowed_s / 10, LEAST_TELLING_S), MOST_TELLING_S))
        return NULL;
    if (deadline->expected_s) {
        ask(deadline);
        return NULL;
    }
    deadline->has_warned = true;
    char left[32], excess[32];
    snprintf(text, sizeof text,
             "warning: at its rate so far the work needs about %s more, and will miss the job's %s by %s",
             in_words(left_s, left), deadline->due_s < deadline->end_s ? "deadline" : "time limit",
             in_words(left_s - allowed_s, excess));
    return text;
}
