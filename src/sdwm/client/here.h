// SPDX-License-Identifier: GPL-2.0-or-later
// A process of a job may have no srun, as in a container. With DWM_LOCAL=1, commands then run on its own
// node, as they do outside Slurm.
#ifndef DWM_SDWM_CLIENT_HERE_H
#define DWM_SDWM_CLIENT_HERE_H

#include <stdbool.h>
#include <stdint.h>

bool here_is_asked(void);
// Those that this process may use.
uint32_t here_cpus(void);
// Dies if there is no srun, and says how to do without.
void here_need_srun(void);

#endif
