// SPDX-License-Identifier: GPL-2.0-or-later
// --line-buffer and --ungroup: prints a command's output while it runs. With the first, the start of a line
// waits in the spool for its end.
#ifndef DWM_SDWM_RUN_LIVE_H
#define DWM_SDWM_RUN_LIVE_H

#include "sdwm/run/job.h"
#include "sdwm/run/options.h"

// `printed` is of the try that is running. The first call prints what that has kept so far.
void live_begin(spool_t *spool, job_t *job, printed_t *printed, const options_t *options);
void live_add(spool_t *spool, job_t *job, printed_t *printed, const options_t *options, int stream,
              bytes_t data);

#endif
