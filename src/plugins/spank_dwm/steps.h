// SPDX-License-Identifier: GPL-2.0-or-later
// Places steps and tasks within a job's nodes. Neither call can fail: Slurm's own choice then stands.
#ifndef DWM_SPANK_STEPS_H
#define DWM_SPANK_STEPS_H

#include <slurm/spank.h>

// In srun, after settings_submit: has its step placed by the job's policy.
void steps_init_post_opt(spank_t spank);
// In a batch script's task: restores the SLURM_TASKS_PER_NODE that select/dwm has set.
void steps_task_init(spank_t spank);

#endif
