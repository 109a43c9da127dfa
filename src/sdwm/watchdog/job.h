// SPDX-License-Identifier: GPL-2.0-or-later
// Tells Slurm that a job has failed, which its user may do.
#ifndef DWM_SDWM_WATCHDOG_JOB_H
#define DWM_SDWM_WATCHDOG_JOB_H

#include <stdint.h>

// Does beforehand all that takes time.
void job_prepare_to_fail(void);
// Nothing happens to a job that has ended, or is being requeued. A failure is told on standard error.
void job_fail(uint32_t job, int exit_status);

#endif
