// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/client/jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/spawn.h"
#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"

enum {
    NAMED_JOBS = 8,
};

// In the order of a row_t. A width of 0 cuts nothing short.
#define FORMAT                                                                                               \
    "--Format=JobID:0|,JobArrayID:0|,UserID:0|,State:0|,RestartCnt:0|,Cluster:0|,NodeList:0|,Reason:0|"

typedef struct {
    const char *id, *name, *user, *state, *restarts, *cluster, *nodes, *reason;
} row_t;

static bool is_kept(const char *entry)
{
    static const char *const KEPT[] = {"SLURM_CONF*", "SLURM_JWT=*", "SLURM_SACK_*", NULL};
    static const char *const DROPPED[] = {"SLURM*", "_SLURM*", "SRUN_*", "SQUEUE_*", "PMI*", "DWM_*", NULL};
    for (const char *const *pattern = KEPT; *pattern; pattern++)
        if (fnmatch(*pattern, entry, 0) == 0)
            return true;
    for (const char *const *pattern = DROPPED; *pattern; pattern++)
        if (fnmatch(*pattern, entry, 0) == 0)
            return false;
    return true;
}

// One of the streams may be where another is to go, so all are first moved out of the way.
static _Noreturn void become(const char *const *words, char **variables, int streams[STDERR_FILENO + 1])
{
    setsid();
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        streams[fd] = fcntl(streams[fd], F_DUPFD, STDERR_FILENO + 1);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(streams[fd], fd);
    spawn_close_from(STDERR_FILENO + 1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvpe(words[0], (char *const *)words, variables);
    dprintf(STDERR_FILENO, "cannot start %s: %m\n", words[0]);
    _exit(SDWM_EXIT_ERROR);
}

pid_t jobs_spawn(const char *const *words, int input, int output, int errors)
{
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **variables = sdwm_need(calloc(count + 1, sizeof *variables));
    for (size_t i = 0; i < count; i++)
        if (is_kept(environ[i]))
            variables[kept++] = environ[i];
    pid_t child = fork();
    if (child == 0)
        become(words, variables, (int[]){input, output, errors});
    free(variables);
    return child;
}

int jobs_open_log(void)
{
    int log = memfd_create("dwm-messages", MFD_CLOEXEC);
    if (log < 0)
        sdwm_die("cannot make a file for Slurm's messages: %m");
    return log;
}

const char *jobs_complaint(int log, char text[WIRE_TEXT_BYTES])
{
    ssize_t size = pread(log, text, WIRE_TEXT_BYTES - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    text[strcspn(text, "\n")] = '\0';
    return text;
}

const char *jobs_first_node(const char *hostlist, char name[WIRE_TEXT_BYTES])
{
    size_t size = 0;
    for (const char *at = hostlist; *at && *at != ',' && size < WIRE_TEXT_BYTES - 1;) {
        if (*at != '[') {
            name[size++] = *at++;
            continue;
        }
        for (at++; *at >= '0' && *at <= '9' && size < WIRE_TEXT_BYTES - 1;)
            name[size++] = *at++;
        at += strcspn(at, "]");
        at += *at != '\0';
    }
    name[size] = '\0';
    return name;
}

static job_facts_t __attribute__((format(printf, 2, 3)))
not_running(job_standing_t standing, const char *format, ...)
{
    job_facts_t facts = {.standing = standing};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(facts.why, sizeof facts.why, format, arguments);
    va_end(arguments);
    return facts;
}

// Passes over lines that are no rows, such as a site's banner.
static bool next_row(char **answer, row_t *row)
{
    const char **const fields[] = {&row->id,       &row->name,    &row->user,  &row->state,
                                   &row->restarts, &row->cluster, &row->nodes, &row->reason};
    for (char *line; (line = strsep(answer, "\n"));) {
        for (size_t i = 0; line && i < sizeof fields / sizeof *fields; i++)
            *fields[i] = strsep(&line, "|");
        if (line)
            return true;
    }
    return false;
}

static bool is_among(const char *state, const char *states)
{
    char word[64];
    snprintf(word, sizeof word, " %s ", state);
    return strstr(states, word);
}

static bool is_running(const row_t *row)
{
    return is_among(row->state, " RUNNING RESIZING SIGNALING ");
}

static job_facts_t judge(const row_t *row, const char *name)
{
    if (is_running(row)) {
        job_facts_t facts = {JOB_RUNS, strtoul(row->id, NULL, 10),
                             .restarts = strtoul(row->restarts, NULL, 10)};
        snprintf(facts.cluster, sizeof facts.cluster, "%s", row->cluster);
        jobs_first_node(row->nodes, facts.first_node);
        return facts;
    }
    if (is_among(row->state, " SUSPENDED STOPPED "))
        return not_running(JOB_WAITS, "job %s is suspended", name);
    if (is_among(row->state, " CONFIGURING "))
        return not_running(JOB_WAITS, "job %s is pending, while its nodes start", name);
    if (is_among(row->state, " PENDING REQUEUED REQUEUE_HOLD REQUEUE_FED RESV_DEL_HOLD SPECIAL_EXIT "))
        return not_running(JOB_WAITS, "job %s is pending (%s)", name, row->reason);
    return not_running(JOB_HAS_ENDED, "job %s has ended (%s)", name, row->state);
}

// An array's number also lists its other tasks, and is the plain number of the last to start.
job_facts_t jobs_read(char *answer, const char *name, uid_t user)
{
    row_t row, chosen = {0};
    const char *running = NULL;
    while (next_row(&answer, &row)) {
        if (!chosen.id || !strcmp(row.id, name) || !strcmp(row.name, name))
            chosen = row;
        if (!running && is_running(&row))
            running = row.name;
    }
    if (!chosen.id) {
        job_facts_t facts =
            not_running(JOB_IS_OUT_OF_REACH,
                        "Slurm knows no job %s; it may have ended a while ago, or be another user's", name);
        facts.is_unknown = true;
        return facts;
    }
    if (strtoul(chosen.user, NULL, 10) != user)
        return not_running(JOB_IS_OUT_OF_REACH, "job %s is another user's", name);
    if (running && !is_running(&chosen))
        return not_running(JOB_IS_OUT_OF_REACH, "job %s is an array; name one of its tasks, such as %s", name,
                           running);
    return judge(&chosen, name);
}

job_facts_t jobs_read_only(char *answer)
{
    row_t row, only;
    char names[WIRE_TEXT_BYTES / 2] = "";
    unsigned count = 0;
    while (next_row(&answer, &row)) {
        if (!is_running(&row))
            continue;
        only = row;
        size_t size = strlen(names);
        if (++count <= NAMED_JOBS + 1)
            snprintf(names + size, sizeof names - size, " %s", count <= NAMED_JOBS ? row.name : "...");
    }
    if (count == 0)
        return not_running(JOB_IS_OUT_OF_REACH, "you have no running job");
    if (count > 1)
        return not_running(JOB_IS_OUT_OF_REACH, "you have %u running jobs; name one of them:%s", count,
                           names);
    return judge(&only, only.name);
}

// squeue tries for a long while to reach a controller that is down.
static bool await_end(pid_t child, int ended, int *status)
{
    struct pollfd news[] = {{.fd = ended, .events = POLLIN}, {.fd = interrupts_fd(), .events = POLLIN}};
    while (!interrupts_take() && !news[0].revents)
        poll(news, 2, -1);
    if (!news[0].revents)
        kill(child, SIGKILL);
    return TEMP_FAILURE_RETRY(waitpid(child, status, 0)) == child;
}

// Returns the answer, to free; or NULL and the reason. An unknown job is an empty answer.
static char *ask(const char *filter, const char *states, job_facts_t *failure)
{
    int answer = jobs_open_log(), log = jobs_open_log(), ends[2], status = -1;
    interrupts_watch();
    if (pipe2(ends, O_CLOEXEC) != 0)
        sdwm_die("cannot start squeue: %m");
    // It never reads its input, which here only shows when it has ended.
    pid_t child = jobs_spawn((const char *[]){"squeue", "--noheader", "--all", states, filter, FORMAT, NULL},
                             ends[1], answer, log);
    if (child < 0)
        sdwm_die("cannot start squeue: %m");
    close(ends[1]);
    await_end(child, ends[0], &status);
    char complaint[WIRE_TEXT_BYTES], *text = NULL;
    if (status == 0 || strstr(jobs_complaint(log, complaint), "Invalid job id")) {
        off_t size = lseek(answer, 0, SEEK_END);
        text = sdwm_need(calloc(1, size + 1));
        if (pread(answer, text, size, 0) != size)
            sdwm_die("cannot read squeue's answer: %m");
    } else {
        *failure = not_running(JOB_IS_OUT_OF_REACH, "cannot ask Slurm about jobs: %s",
                               *complaint ? complaint : "squeue was interrupted");
    }
    close(ends[0]);
    close(answer);
    close(log);
    return text;
}

static bool is_job_name(const char *name)
{
    static const char DIGITS[] = "0123456789";
    size_t first = strspn(name, DIGITS);
    if (first == 0 || first > 10 || strtoull(name, NULL, 10) - 1 >= UINT32_MAX)
        return false;
    if (name[first] != '_' && name[first] != '+')
        return name[first] == '\0';
    size_t second = strspn(name + first + 1, DIGITS);
    return second > 0 && second <= 10 && name[first + 1 + second] == '\0';
}

job_facts_t jobs_find(const char *name)
{
    if (!is_job_name(name))
        return not_running(JOB_IS_OUT_OF_REACH, "\"%.64s\" is not a job id; give one such as 123 or 123_4",
                           name);
    char filter[64];
    snprintf(filter, sizeof filter, "--jobs=%s", name);
    job_facts_t facts;
    char *answer = ask(filter, "--states=all", &facts);
    if (answer)
        facts = jobs_read(answer, name, getuid());
    free(answer);
    return facts;
}

job_facts_t jobs_find_only(void)
{
    job_facts_t facts;
    char *answer = ask("--me", "--states=running", &facts);
    if (answer)
        facts = jobs_read_only(answer);
    free(answer);
    return facts;
}
