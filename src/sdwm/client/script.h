// SPDX-License-Identifier: GPL-2.0-or-later
// The script, or the shell, on whose behalf this sdwm runs.
#ifndef DWM_SDWM_CLIENT_SCRIPT_H
#define DWM_SDWM_CLIENT_SCRIPT_H

#include <sys/types.h>

#include "wire/watchdog.h"

// The name of the watchdogs of this job, or outside Slurm of this login session.
const char *script_watchdog_name(char name[WATCHDOG_NAME_BYTES]);
// Outside Slurm: the name of this login session's brokers.
const char *script_session_name(void);

// The value of WATCHDOG_ENV for brokers that this process is about to start.
const char *script_describe(void);

// Outside Slurm: the outermost script of this process's group, or else the interactive shell above it.
pid_t script_outermost(void);

#endif
