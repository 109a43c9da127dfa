// SPDX-License-Identifier: GPL-2.0-or-later
// How a command of the job's queue has ended, as its client and the root's other services hear it.
#ifndef DWM_WIRE_ENDED_H
#define DWM_WIRE_ENDED_H

#include <stdint.h>

typedef enum {
    QUEUE_SUCCEEDED,
    QUEUE_FAILED,    // with its exit status or its signal
    QUEUE_TIMED_OUT, // by its own limit
    QUEUE_CANCELLED,
    QUEUE_SKIPPED, // something that it comes after has not succeeded
    QUEUE_BROKEN,  // DWM could not see it through: a loss, the job's time limit, a signal to the job
} queue_result_t;

typedef struct {
    uint64_t id;
    queue_result_t result;
    int exit_status, signal;
    double run_s;
    const char *node;    // or "" if it never started
    const char *reason;  // "" for a success; else such as "exit status 3 on n2" or "not run, since 7 failed"
    const char *command; // its beginning, on one line
} queue_ended_t;

#endif
