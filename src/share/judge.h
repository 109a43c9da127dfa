// SPDX-License-Identifier: GPL-2.0-or-later
// Decides from looks at a shared node whether its owner needs it, and how much is left for jobs. Pure.
#ifndef DWM_SHARE_JUDGE_H
#define DWM_SHARE_JUDGE_H

#include "wire/score.h"

// Start from {0}.
typedef struct {
    wire_owner_t owner;
    double jobs_share; // of the node's CPU time; 1 means that jobs need no throttle
    bool is_busy, lacks_memory;
    double last_load, contrary_s;
} judge_t;

// `load` is the CPUs that the owner occupied over the last `interval_s`, and `foreground` what is left of
// that when niced work counts by its weight. `free_memory` is a share of all memory.
void judge_look(judge_t *judge, double load, double foreground, double cpus, double free_memory,
                double interval_s);

#endif
