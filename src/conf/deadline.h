// SPDX-License-Identifier: GPL-2.0-or-later
// When the running job must end. Its time limit can be changed, so only squeue's word counts, which is never
// waited for. What select/dwm told the job at its start says when that is worth asking for. Times are on the
// caller's monotonic clock, and INFINITY where there is none or it is unknown.
#ifndef DWM_CONF_DEADLINE_H
#define DWM_CONF_DEADLINE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// Before the time limit: when the last command starts, and by when commands should have ended.
enum {
    DEADLINE_LAST_START_S = 6,
    DEADLINE_LAST_END_S = 3,
};

typedef struct {
    uint32_t job;
    double end_s, due_s; // by its time limit, and by --deadline
    double ask_s;
    double
        expected_s; // the earlier of the two as they were at the start, until squeue has been asked; else 0
    pid_t squeue;
    int answer;
    bool has_warned;
} deadline_t;

// `job` is 0 outside Slurm. It asks no earlier than `ask_s`, which is about now.
deadline_t deadline_begin(uint32_t job, double ask_s);
// The limit is unknown again, and is asked for at `ask_s`.
void deadline_forget(deadline_t *deadline, double ask_s);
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
