// SPDX-License-Identifier: GPL-2.0-or-later
// --halt: when to stop early, and with which exit status.
#ifndef DWM_SDWM_RUN_HALT_H
#define DWM_SDWM_RUN_HALT_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    HALT_NEVER,
    HALT_SOON, // start no more
    HALT_NOW,  // kill those that run, too
} halt_when_t;

typedef struct {
    halt_when_t when;
    bool counts_failures, counts_successes, is_percent;
    double limit;
} halt_t;

// Dies if the text is bad.
halt_t halt_read(const char *text);

typedef struct {
    uint64_t succeeded, failed;
    uint64_t total; // 0 while the list is still being read
} halt_counts_t;

// `last` is the status of the command that has just ended, as a shell gives it. Returns the run's, or -1 to
// go on.
int halt_status(const halt_t *halt, halt_counts_t counts, int last);

#endif
