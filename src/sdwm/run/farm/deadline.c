// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/deadline.h"

#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libdwm/launcher.h"
#include "sdwm/run/run.h"

// It asks this often, and once more this long before the end.
static const double ASK_EVERY_S = 600, LAST_ASK_S = 10;

deadline_t deadline_begin(void)
{
    return (deadline_t){.end_s = INFINITY, .ask_s = getenv("SLURM_JOB_ID") ? run_now_s() + 1 : INFINITY};
}

static void ask(deadline_t *deadline)
{
    char *words[] = {
        "squeue", "--noheader", "--format=%A %L", "--states=running", "--jobs", getenv("SLURM_JOB_ID"), NULL};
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
static void take_answer(deadline_t *deadline)
{
    FILE *answer = run_need(fdopen(deadline->answer, "r"));
    rewind(answer);
    for (char job[32], left[32]; fscanf(answer, "%31s %31s", job, left) == 2;)
        if (strtoul(job, NULL, 10) == launcher_number("SLURM_JOB_ID"))
            deadline->end_s = run_now_s() + read_left_s(left);
    fclose(answer);
    deadline->squeue = 0;
    double until_last_s = deadline->end_s - LAST_ASK_S - run_now_s();
    deadline->ask_s = run_now_s() + (until_last_s > 1 ? fmin(until_last_s, ASK_EVERY_S) : ASK_EVERY_S);
}

void deadline_tend(deadline_t *deadline)
{
    if (deadline->squeue && waitpid(deadline->squeue, NULL, WNOHANG) != 0)
        take_answer(deadline);
    if (run_now_s() >= deadline->ask_s)
        ask(deadline);
}
