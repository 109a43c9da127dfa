// SPDX-License-Identifier: GPL-2.0-or-later
// The plugin's two threads: one takes agents' reports, the other answers sdwm. slurmctld never waits for
// them.
#ifndef DWM_SELECT_SERVICE_H
#define DWM_SELECT_SERVICE_H

#include <stdbool.h>

// Starts those that are not running. They follow a change of Port= by themselves.
void service_start(void);
void service_stop(void);
bool service_is_wanted(void);

// Each serves its socket for up to a second.
void reports_serve(int socket);
void questions_serve(int listener);

// Logs a fault that a stranger can cause, unless too many were logged of late.
void service_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
