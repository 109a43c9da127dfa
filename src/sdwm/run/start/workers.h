// SPDX-License-Identifier: GPL-2.0-or-later
// Starts the workers, as the client's subprocess.
#ifndef DWM_SDWM_RUN_START_WORKERS_H
#define DWM_SDWM_RUN_START_WORKERS_H

#include <sys/types.h>

#include "sdwm/client/rendezvous.h"

// The start of --worker-of's value, which says where the workers are. The name for the root follows.
#define WORKERS_IN_JOB "job:"
// How the name of workers begins that are lent to another job.
#define WORKERS_OF_LOAN "dwm-loan."
#define WORKERS_HERE "here:"
#define WORKERS_IN_SESSION "session:"

void workers_start_here(const char *name, uint32_t tasks);
// Outside Slurm: one task that has this whole machine, and outlives this process.
void workers_start_in_session(const char *name);

// A step over the allocation, which outlives this process. Returns false if no other try is worth making.
bool workers_start_in_job(const char *name, start_try_t last);
// The same for reach_call, which also passes on srun's messages meanwhile.
extern const starter_t workers_of_job;
// For a run that has not started that step: finds its srun's messages from now on, if `root` has them.
void workers_follow_log(pid_t root);
// Passes on what that srun has printed since the last call.
void workers_show_log(void);

#endif
