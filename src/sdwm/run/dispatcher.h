// SPDX-License-Identifier: GPL-2.0-or-later
// The process that reads the list and sees it done.
#ifndef DWM_SDWM_RUN_DISPATCHER_H
#define DWM_SDWM_RUN_DISPATCHER_H

#include "sdwm/run/options.h"
#include "sdwm/run/session.h"

// Returns the exit status.
int dispatcher_run(options_t *options, dispatch_t where);

#endif
