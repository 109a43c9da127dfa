// SPDX-License-Identifier: GPL-2.0-or-later
// The process that reads the list and sees it done.
#ifndef DWM_SDWM_RUN_DISPATCHER_H
#define DWM_SDWM_RUN_DISPATCHER_H

#include "sdwm/run/options.h"

typedef enum {
    DISPATCH_HERE,    // to workers on this machine
    DISPATCH_STEP,    // to a step that it starts
    DISPATCH_AS_TASK, // to the step that it is in, whose workers have been told its socket
} dispatch_t;

// Returns the exit status.
int dispatcher_run(options_t *options, dispatch_t where);

#endif
