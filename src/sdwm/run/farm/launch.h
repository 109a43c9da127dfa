// SPDX-License-Identifier: GPL-2.0-or-later
// The one child through which the dispatcher has its workers, and the signals that it must hear of.
#ifndef DWM_SDWM_RUN_LAUNCH_H
#define DWM_SDWM_RUN_LAUNCH_H

#include <stdbool.h>
#include <stdint.h>

// Returns true in the child.
bool launch_fork(void);

bool launch_has_ended(void);
void launch_wait(void);
// Whether it has, with another status than 0.
bool launch_has_failed(void);
// Waits this long for it to end, and then ends it.
void launch_await(double patience_s);

// From here on, a signal makes the descriptor readable. launch_signal clears that, and gives the first that
// asked the run to stop, or 0.
int launch_watch_signals(void);
int launch_signal(void);
// Whether a SIGCONT has come since the last call.
bool launch_was_continued(void);

#endif
