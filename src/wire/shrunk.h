// SPDX-License-Identifier: MIT
// How srun learns, without asking the controller, that its job has given nodes back, so that the variables
// which it has inherited from the script are out of date. The root holds a name on its host, which is the
// script's. A false mark costs a question to Slurm, and nothing else.
#ifndef DWM_WIRE_SHRUNK_H
#define DWM_WIRE_SHRUNK_H

#include <stdbool.h>
#include <stdint.h>

// The job's id, among variables that have been brought up to date.
#define WIRE_SHRUNK_ENV "SLURM_DWM_SHRUNK"

// It lasts as long as this process. Returns false on failure.
bool wire_shrunk_mark(uint32_t job);
bool wire_shrunk_is_marked(uint32_t job);
// Whether this process has WIRE_SHRUNK_ENV for that job.
bool wire_shrunk_is_told(uint32_t job);

#endif
