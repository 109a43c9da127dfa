// SPDX-License-Identifier: GPL-2.0-or-later
// A run's dealings with the brokers, apart from its commands: its opening, and its close with the report.
#ifndef DWM_SDWM_RUN_SESSION_H
#define DWM_SDWM_RUN_SESSION_H

#include "libdwm/start.h"
#include "overlay/parcel.h"
#include "sdwm/run/input/backlog.h"

typedef struct {
    enum {
        DISPATCH_HERE,    // to workers that it starts on this machine
        DISPATCH_TO_JOB,  // to the job's, which it starts if there are none
        DISPATCH_AS_TASK, // to those of the step that it is in
    } kind;
    bytes_t caller;      // for the first two
    const start_t *task; // for the last
} dispatch_t;

// Returns the `run_roster`, which the caller drops; or NULL if the workers could not start. The user then
// knows what the brokers and srun have said. `backlog` may be NULL where there is nothing to run.
parcel_t *session_open(const options_t *options, dispatch_t where, const backlog_t *backlog);

// Returns whether the message is about the run as a whole. If the root has closed the run itself, as when its
// step is ending, the line is then closed. Dies if the root forbids the run.
bool session_take(parcel_t *parcel);

// After the `run_close`, or instead of it if the line has closed. Delivers the report, and waits for workers
// that are not the job's. `had_commands` if some were still running. Returns false if the report's file
// cannot be written.
bool session_close(bool had_commands, bool has_lost_node);

#endif
