// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/watchdog/job.h"

#include <errno.h>
#include <sys/wait.h>

#include "sdwm/client/common.h"

#ifdef WITH_LIBSLURM

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

void job_prepare_to_fail(void)
{
    slurm_init(NULL);
}

void job_fail(uint32_t job, int exit_status)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    slurm_step_id_t step = {.job_id = job, .step_id = NO_VAL, .step_het_comp = NO_VAL};
    int result = slurm_complete_job(&step, W_EXITCODE(exit_status, 0));
#else
    int result = slurm_complete_job(job, W_EXITCODE(exit_status, 0));
#endif
    if (result != SLURM_SUCCESS)
        sdwm_say("cannot mark job %u as failed: %s", job, slurm_strerror(errno));
}

#else

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libdwm/launcher.h"

void job_prepare_to_fail(void)
{
}

// No command can fail a job, but one that is cancelled is no success either.
void job_fail(uint32_t job, int exit_status)
{
    char id[32], *words[] = {"scancel", id, NULL};
    // One task of an array has the array's own number, by which scancel would end them all.
    const char *task = getenv("SLURM_ARRAY_TASK_ID");
    if (task && launcher_number("SLURM_ARRAY_JOB_ID") == job)
        snprintf(id, sizeof id, "%u_%s", job, task);
    else
        snprintf(id, sizeof id, "%u", job);
    pid_t child;
    if ((errno = posix_spawnp(&child, *words, NULL, NULL, words, environ)))
        sdwm_say("cannot start scancel: %m");
    else
        waitpid(child, NULL, 0);
}

#endif
