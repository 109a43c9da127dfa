// SPDX-License-Identifier: GPL-2.0-or-later
// The benchmark's kernels. They define the scale: a change here needs a new WIRE_SCALE_VERSION.
#ifndef DWM_PROBE_KERNELS_H
#define DWM_PROBE_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#include "wire/score.h"

enum {
    PROBE_TABLE_SIZE = 4096
};

// One thread's data. Start from {0} and a buffer of whole MiB.
typedef struct {
    uint64_t *buffer;
    size_t buffer_bytes, offset;
    uint64_t seed;
    double sink;
    uint32_t table[PROBE_TABLE_SIZE];
} probe_work_t;

// Runs a fraction of a millisecond of one profile's kernel, other than the mixed one. Returns the seconds
// that it takes on a core of score 1.
double probe_kernel_run(wire_profile_t profile, probe_work_t *work);

// The widest vector instructions that this processor has, which the floating-point kernel uses.
const char *probe_vector_name(void);

#endif
