// SPDX-License-Identifier: GPL-2.0-or-later
#ifndef DWM_SERVICES_LOOP_MESSAGES_H
#define DWM_SERVICES_LOOP_MESSAGES_H

#include "common/message.h"

// Root to node.
typedef struct {
    int64_t lo, hi;
    double keep_s; // after this long it hands back what is not started
    double left_s; // until nothing is free
} loop_lease_t;
MESSAGE(loop_lease, 64, lo, hi, keep_s, left_s);

typedef struct {
    int64_t lo, hi;
} loop_range_t;
MESSAGE(loop_range, 65, lo, hi);

// Node to root.
typedef struct {
    uint64_t leases_seen;
    bool asks;
    bool polls; // a task does, and so can drop a packet
    uint32_t idle_tasks;
    double busy_s;
    uint8_t busy_share;
    bytes_t done, back; // lists of `loop_range`, in order
    bytes_t values;     // of those that are done, if the loop is repeatable
} loop_progress_t;
MESSAGE(loop_progress, 66, leases_seen, asks, polls, idle_tasks, busy_s, busy_share, done, back, values);

#endif
