// SPDX-License-Identifier: GPL-2.0-or-later
// A command's peak memory. The kernel keeps that of each single process; what several have at once is
// sampled.
#ifndef DWM_SDWM_RUN_WORKER_PEAK_H
#define DWM_SDWM_RUN_WORKER_PEAK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

typedef struct {
    uint64_t bytes;       // so far
    uint64_t limit_bytes; // 0 for none
    uint64_t over_bytes;  // what the last sample found, if that was over the limit
    double began_s, due_s;
} peak_t;

peak_t peak_begin(uint64_t limit_bytes);
// Call it when it is due, with the processes from which all of the command's descend. Returns true if the
// command is over its limit, in memory that the kernel cannot simply drop.
bool peak_sample(peak_t *peak, const pid_t *roots, size_t count);
// This process has reaped one of the command's.
void peak_note_usage(peak_t *peak, const struct rusage *used);

#endif
