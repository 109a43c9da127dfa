// SPDX-License-Identifier: GPL-2.0-or-later
// The plugin's three threads: one takes agents' reports, one answers sdwm, and one keeps speeds and reminds
// the scheduler of jobs that wait for reports. slurmctld never waits for them.
#ifndef DWM_SELECT_SERVICE_H
#define DWM_SELECT_SERVICE_H

#include "wire/auth.h"

// Starts those that are not running. They follow a change of Port= by themselves.
void service_start(void);
void service_stop(void);
bool service_is_wanted(void);

// Each serves its socket for up to a second.
void reports_serve(int socket);
void questions_serve(int listener);

// The way to check credentials.
wire_auth_t service_auth(void);

// Logs a fault that a stranger can cause, unless too many were logged of late.
void service_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
