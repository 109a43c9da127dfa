// SPDX-License-Identifier: MIT
// What a command needs of one node while it runs.
#ifndef DWM_COMMON_NEEDS_H
#define DWM_COMMON_NEEDS_H

#include <stdint.h>

// A message carries them as `needs.cpus, needs.mem_mib, needs.gpu_parts, needs.time_s`.
typedef struct {
    uint32_t cpus;      // 0 for one task's share of all three, and then the next two are 0
    uint32_t mem_mib;   // 0 if it has not said, and none is booked
    uint32_t gpu_parts; // in thousandths: a fraction of one GPU, or whole ones
    uint32_t time_s;    // after which it is killed; 0 for no limit
} needs_t;

#endif
