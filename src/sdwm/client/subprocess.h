// SPDX-License-Identifier: GPL-2.0-or-later
// The one child through which a client has its workers.
#ifndef DWM_SDWM_CLIENT_SUBPROCESS_H
#define DWM_SDWM_CLIENT_SUBPROCESS_H

#include <stdbool.h>

// Returns true in the child. That gets SIGTERM when this process ends, unless it `is_detached`.
bool subprocess_fork(bool is_detached);

bool subprocess_has_ended(void);
// Whether it has, with another status than 0.
bool subprocess_has_failed(void);
void subprocess_wait(void);
// Waits this long for it to end, and then ends it.
void subprocess_await(double patience_s);

#endif
