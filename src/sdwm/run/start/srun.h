// SPDX-License-Identifier: GPL-2.0-or-later
// The srun that starts one worker for each task of the job.
#ifndef DWM_SDWM_RUN_START_SRUN_H
#define DWM_SDWM_RUN_START_SRUN_H

#include "sdwm/client/rendezvous.h"
#include "wire/job.h"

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

#endif
