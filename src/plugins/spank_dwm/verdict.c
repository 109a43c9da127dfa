// SPDX-License-Identifier: GPL-2.0-or-later
// A hook that fails here would drain the node. So the watchdog, as the job's user, tells slurmctld that the
// job has failed, and this only makes sure that its word comes before slurmstepd's.
#include "verdict.h"

#include <errno.h>
#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/printable.h"
#include "wire/watchdog.h"

enum {
    EXIT_INCOMPLETE = 255 // as from sdwm wait
};

static struct {
    pid_t pid;
    uint32_t outer_job; // in which it was called, or 0
} salloc;

static void print_answer(void *unused, const char *answer)
{
    char line[512];
    if (answer && !*answer)
        return;
    snprintf(line, sizeof line, "%s",
             answer ? answer : "dwm-watchdog has not answered; commands may have been left undone");
    wire_make_printable(line);
    slurm_error("sdwm: %s", line);
}

void verdict_task_exit(spank_t spank)
{
    char name[WATCHDOG_NAME_BYTES];
    uint32_t job, step;
    uid_t user;
    int status;
    if (spank_get_item(spank, S_JOB_STEPID, &step) == ESPANK_SUCCESS && step == SLURM_BATCH_SCRIPT &&
        spank_get_item(spank, S_JOB_ID, &job) == ESPANK_SUCCESS &&
        spank_get_item(spank, S_JOB_UID, &user) == ESPANK_SUCCESS &&
        spank_get_item(spank, S_TASK_EXIT_STATUS, &status) == ESPANK_SUCCESS && status >= 0)
        watchdog_call(watchdog_name_of_job(name, user, job), user, status, print_answer, NULL);
}

// salloc puts its job's variables in its own environment.
static uint32_t current_job(void)
{
    const char *id = getenv("SLURM_JOB_ID");
    return id ? strtoul(id, NULL, 10) : 0;
}

// The root has appended to salloc's files through descriptors of its own. The next write of salloc, or of the
// script that has called it, must not overwrite that.
static void skip_roots_output(void)
{
    struct stat file;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode))
            lseek(fd, 0, SEEK_END);
}

static void take_sallocs_answer(void *has_failed, const char *answer)
{
    skip_roots_output();
    print_answer(NULL, answer);
    if (!answer || *answer)
        *(bool *)has_failed = true;
}

// In glibc, which alone has on_exit, a handler's exit runs the remaining handlers and replaces the status.
static void end_salloc(int status, void *unused)
{
    char name[WATCHDOG_NAME_BYTES];
    bool has_failed = false;
    if (getpid() != salloc.pid || current_job() == salloc.outer_job)
        return;
    watchdog_call(watchdog_name_of_job(name, getuid(), current_job()), getuid(), W_EXITCODE(status & 0xff, 0),
                  take_sallocs_answer, &has_failed);
    if (has_failed && status == 0)
        exit(EXIT_INCOMPLETE);
}

void verdict_init_post_opt(void)
{
    if (salloc.pid || strcmp(program_invocation_short_name, "salloc") != 0)
        return;
    salloc.pid = getpid();
    salloc.outer_job = current_job();
    on_exit(end_salloc, NULL);
}
