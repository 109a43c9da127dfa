// SPDX-License-Identifier: GPL-2.0-or-later
// The srun that starts one worker for each task of the job.
#ifndef DWM_SDWM_RUN_SRUN_H
#define DWM_SDWM_RUN_SRUN_H

// Replaces this process. `worker` is a command line, ending in NULL.
_Noreturn void srun_become(char *const *worker);

#endif
