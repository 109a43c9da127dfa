// SPDX-License-Identifier: GPL-2.0-or-later
// The end of the job's time limit. It can be changed, so squeue is asked now and then, and never waited for.
#ifndef DWM_SDWM_RUN_DEADLINE_H
#define DWM_SDWM_RUN_DEADLINE_H

#include <sys/types.h>

typedef struct {
    double end_s; // INFINITY if there is none, or it is unknown
    double ask_s;
    pid_t squeue;
    int answer;
} deadline_t;

// A run that is over within a second never asks.
deadline_t deadline_begin(void);
// Call it after each SIGCHLD, and at `ask_s`.
void deadline_tend(deadline_t *deadline);

#endif
