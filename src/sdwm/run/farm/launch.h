// SPDX-License-Identifier: GPL-2.0-or-later
// The one child through which the dispatcher has its workers, and the signals that it must hear of.
#ifndef DWM_SDWM_RUN_LAUNCH_H
#define DWM_SDWM_RUN_LAUNCH_H

#include <stdbool.h>
#include <stdint.h>

#include "sdwm/run/options.h"

// The start of --worker-of's value, which says where the workers are.
#define LAUNCH_STEP "step:"
#define LAUNCH_HERE "here:"

// A step over the allocation, or with `local_tasks` that many workers on this machine.
void launch_workers(const options_t *options, const char *dispatcher, uint32_t local_tasks);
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

#endif
