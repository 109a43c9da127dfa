// SPDX-License-Identifier: GPL-2.0-or-later
// The line to the queue that this process belongs to: that of the command which has started it, of its job,
// or outside Slurm of its login session.
#ifndef DWM_SDWM_QUEUE_CONNECTION_H
#define DWM_SDWM_QUEUE_CONNECTION_H

#include "overlay/parcel.h"
#include "overlay/route.h"
#include "services/queue/messages.h"

typedef enum {
    CONNECTION_TO_RUN,    // starts the brokers if there are none
    CONNECTION_TO_SUBMIT, // likewise, and has them stay for the script
    CONNECTION_TO_ASK,    // starts none
} connection_purpose_t;

// Returns the `queue_opened`, which the caller drops; or NULL after a signal, or if there is nobody to ask.
// Dies if the brokers cannot be reached or started, or have been lost with submitted commands.
parcel_t *connection_call(connection_purpose_t purpose, needs_t needs, bool gives_way);
// The same, for one that has no use for the answer.
bool connection_open(connection_purpose_t purpose, needs_t needs);
// For a process that the job's root has started. Says nothing if that has gone.
bool connection_open_to_own_root(void);

// Hands each message that has come to its route, and prints the root's notes. Returns false once the line
// has closed.
bool connection_deliver(const route_t *routes, void *owner);
// Says why the line has closed. `consequence` is such as "the command has not finished".
_Noreturn void connection_die(const char *consequence);

#endif
