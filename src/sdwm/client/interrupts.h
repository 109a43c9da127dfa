// SPDX-License-Identifier: GPL-2.0-or-later
// The signals that reach the sdwm which the user has started.
#ifndef DWM_SDWM_CLIENT_INTERRUPTS_H
#define DWM_SDWM_CLIENT_INTERRUPTS_H

#include <stdbool.h>

// Whether it asks sdwm to stop: SIGTERM, SIGINT and SIGHUP do.
bool interrupts_is_stop(int signal);

// From here on, a signal or a child's end makes interrupts_fd readable.
void interrupts_watch(void);
// -1 before that.
int interrupts_fd(void);
// Clears the descriptor. Gives the first signal that has asked sdwm to stop, or 0.
int interrupts_take(void);
// Whether a SIGCONT has come since the last call.
bool interrupts_was_continued(void);
// Takes a SIGUSR1 or SIGUSR2 that has come; 0 if there is none.
int interrupts_next_warning(void);

#endif
