// SPDX-License-Identifier: GPL-2.0-or-later
// Brings a shrunk job's variables up to date.
#ifndef DWM_SDWM_ELASTIC_ENV_H
#define DWM_SDWM_ELASTIC_ENV_H

#include <stdbool.h>

// Asks Slurm, and changes this process's. Returns whether the job has fewer nodes than it began with.
bool env_follow_job(void);

#endif
