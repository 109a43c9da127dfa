// SPDX-License-Identifier: GPL-2.0-or-later
// Puts a finished command's output where it belongs, whole.
#ifndef DWM_SDWM_RUN_OUTPUT_H
#define DWM_SDWM_RUN_OUTPUT_H

#include "sdwm/run/job.h"
#include "sdwm/run/options.h"

// Both return only once all is written, also where the output leads to srun, and else die, naming the file.
// The second returns the size of the standard output.
void output_write(int fd, const void *data, size_t size, const char *name);
uint64_t output_deliver(spool_t *spool, job_t *job, const options_t *options);

void output_discard(spool_t *spool, printed_t *printed);

#endif
