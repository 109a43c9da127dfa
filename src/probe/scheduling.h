// SPDX-License-Identifier: GPL-2.0-or-later
// Asks the kernel how it schedules each thread that wants a CPU, and has the model of contention weigh them.
#ifndef DWM_PROBE_SCHEDULING_H
#define DWM_PROBE_SCHEDULING_H

#include <sched.h>

#include "probe/hierarchy.h"

enum {
    SCHEDULING_MAX_CPUS = 8192 // the most that Linux can be built for
};

// Start from {0}.
typedef struct {
    unsigned cpu_count; // one more than the highest CPU's number
    uint16_t core_of[SCHEDULING_MAX_CPUS];
    core_set_t jobs_cores;
    unsigned jobs_cpus;

    bool is_open; // the rest holds the threads that were added since the last result
    contention_t model;
    hierarchy_t hierarchy;
    pid_t last_pid;
    unsigned last_group;
} scheduling_t;

// `demand` is the share of the time in which the thread ran or waited to run.
void scheduling_add(scheduling_t *scheduling, pid_t pid, pid_t thread, double demand);
// Of the threads that were added since the last call. With none, it costs nothing.
contention_result_t scheduling_result(scheduling_t *scheduling);

#endif
