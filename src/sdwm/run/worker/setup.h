// SPDX-License-Identifier: GPL-2.0-or-later
// What a worker keeps of the run whose commands it has.
#ifndef DWM_SDWM_RUN_WORKER_SETUP_H
#define DWM_SDWM_RUN_WORKER_SETUP_H

#include "overlay/parcel.h"
#include "sdwm/run/worker/command.h"

// Start from {0}.
typedef struct {
    uint32_t run;
    double timeout_s;
    bool is_live;
    starter_t starter;
    char error[WIRE_TEXT_BYTES + PATH_MAX]; // why no command of it can run here, or ""
    parcel_t *parcel;
} setup_t;

// Replaces the last run's. A job's worker gives the name of its `broker`, and moves to the run's folder; any
// other gives NULL.
void setup_take(setup_t *setup, const run_setup_t *told, bytes_t own_caller, const char *broker);
// Leaves the folder too, so that it can be removed or unmounted.
void setup_forget(setup_t *setup, bool leaves_folder);

#endif
