// SPDX-License-Identifier: GPL-2.0-or-later
// Places steps and tasks within a job's nodes. If one of these fails, Slurm's own choice stands.
#ifndef DWM_SPANK_STEPS_H
#define DWM_SPANK_STEPS_H

#include <slurm/spank.h>

// In srun, after settings_submit: has its step placed by the job's policy.
void steps_init_post_opt(spank_t spank);
// In salloc, and in a batch script's task: gives the command the SLURM_TASKS_PER_NODE that select/dwm wants.
void steps_init_allocator(void);
void steps_task_init(spank_t spank);

#endif
