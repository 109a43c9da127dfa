// SPDX-License-Identifier: GPL-2.0-or-later
// The srun that starts one worker for each task of the job.
#ifndef DWM_SDWM_RUN_START_SRUN_H
#define DWM_SDWM_RUN_START_SRUN_H

#include "sdwm/client/rendezvous.h"
#include "wire/job.h"

// For the workers: the job's -c, where srun is not to know of it.
#define SRUN_TASK_CPUS_ENV "DWM_TASK_CPUS"

// Start from {0}.
typedef struct {
    bool knows_job, has_asked;
    wire_job_t job;
    bool with_pmix;
} srun_plan_t;

// Settles how to make the next try. Returns false if it would be the same as one that has failed.
bool srun_make_plan(srun_plan_t *plan, start_try_t last);
// Replaces this process. `worker` is a command line, ending in NULL.
_Noreturn void srun_become(const srun_plan_t *plan, char *const *worker);
// In a task: the -c of its step or its job, or 0.
uint32_t srun_cpus_per_task(void);

#endif
