// SPDX-License-Identifier: GPL-2.0-or-later
// What the step's tasks do, and what is promised of it.
#ifndef DWM_TESTS_FAULTS_WORKLOAD_H
#define DWM_TESTS_FAULTS_WORKLOAD_H

#include <stdbool.h>

typedef struct {
    // Starts the cluster and the faults.
    void (*start)(void);
    // Optional: after each turn. Returns whether a process of its own, beside the step's, is still running.
    bool (*tend)(void);
    // Once all have ended: checks the promises, and returns whether the user is told of success.
    bool (*judge)(void);
    // Then: whether the work is of a kind that outlives the faults that have struck, unless they are timed
    // badly.
    bool (*should_survive)(void);
} workload_t;

// A libdwm program of loops and pools.
extern const workload_t PROGRAM_WORKLOAD;
// Two calls of `sdwm run` at once, on workers that last for the job.
extern const workload_t RUNS_WORKLOAD;

#endif
