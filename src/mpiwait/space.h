// SPDX-License-Identifier: GPL-2.0-or-later
// The code that one process has mapped, and from that, where a sample of its stack was taken.
#ifndef DWM_MPIWAIT_SPACE_H
#define DWM_MPIWAIT_SPACE_H

#include "mpiwait/module.h"
#include "mpiwait/profiler.h"
#include "mpiwait/timesheet.h"

// Starts as all zeros.
typedef struct {
    struct mapping *mappings;
    size_t count;
} space_t;

// Grows or shrinks when the process loads or unloads code, and is much cheaper to read than its mappings.
// Returns 0 if the process has ended.
uint64_t space_code_kib(pid_t pid);
bool space_has_mpi(pid_t pid);

// If the process has ended, the space stays as it was.
void space_read(space_t *space, modules_t *modules, pid_t pid);
void space_free(space_t *space);

place_t space_locate(const space_t *space, modules_t *modules, const profiler_record_t *sample);

#endif
