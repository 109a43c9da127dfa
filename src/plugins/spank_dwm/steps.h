// SPDX-License-Identifier: GPL-2.0-or-later
// Places steps and tasks within a job's nodes. If one of these fails, Slurm's own choice stands.
#ifndef DWM_SPANK_STEPS_H
#define DWM_SPANK_STEPS_H

#include <slurm/spank.h>

// In srun, after settings_submit: has its step placed by the job's policy.
void steps_init_post_opt(spank_t spank);

#endif
