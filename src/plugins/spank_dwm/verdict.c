// SPDX-License-Identifier: GPL-2.0-or-later
// A hook that fails here would drain the node. So the watchdog, as the job's user, tells slurmctld that the
// job has failed, and this only makes sure that its word comes before slurmstepd's.
#include "verdict.h"

#include <slurm/slurm.h>

#include "common/printable.h"
#include "wire/watchdog.h"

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
