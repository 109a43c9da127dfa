// SPDX-License-Identifier: GPL-2.0-or-later
// When the running job must end. Its time limit can be changed, so squeue is asked now and then, and never
// waited for. Times are on the caller's monotonic clock, and INFINITY where there is none or it is unknown.
#ifndef DWM_CONF_DEADLINE_H
#define DWM_CONF_DEADLINE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint32_t job;
    double end_s, due_s; // by its time limit, and by --deadline
    double ask_s;
    pid_t squeue;
    int answer;
    bool has_warned;
} deadline_t;

// `job` is 0 outside Slurm.
deadline_t deadline_begin(uint32_t job, double ask_s);
// Call it after each SIGCHLD, and at `ask_s`.
void deadline_tend(deadline_t *deadline, double now_s);

typedef struct {
    double spent_s;
    double done, waiting; // items; those in hand are neither
    double left_s;        // for those that wait, at the recent rate
} deadline_pace_t;

// Returns a warning, once, when work at this pace will end too late; else NULL.
const char *deadline_warning(deadline_t *deadline, deadline_pace_t pace, double now_s);

#endif
