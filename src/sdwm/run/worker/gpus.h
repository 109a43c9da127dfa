// SPDX-License-Identifier: GPL-2.0-or-later
// Gives each running command GPUs of its own, of those that Slurm shows to its task.
#ifndef DWM_SDWM_RUN_GPUS_H
#define DWM_SDWM_RUN_GPUS_H

#include <stdint.h>

// Call this before the commands' environment is noted. `local_tasks` is 0 for the tasks of a step.
void gpus_prepare(uint32_t local_tasks);
// Claims GPUs for the next command, and names them in its environment. Returns 0 if it has them, or needs
// none; else the seconds after which to try again.
double gpus_claim(void);
// After the command, or when no command waits any more.
void gpus_release(void);

#endif
