// SPDX-License-Identifier: GPL-2.0-or-later
// The executors' channels that the queue has open. Submitted commands with the same caller share one. An
// attached command has its own, so that a slow reader holds up nobody else.
#ifndef DWM_SERVICES_QUEUE_CONDUITS_H
#define DWM_SERVICES_QUEUE_CONDUITS_H

#include "services/queue/state.h"

typedef struct conduit {
    queue_t *queue;
    channel_t *channel;
    caller_t *caller; // if it is shared
    uint32_t users;
    bool is_listed;
    SLIST_ENTRY(conduit) entry;
} conduit_t;

// Those that have had no user at some time since the last sweep. Start from {0}.
typedef SLIST_HEAD(, conduit) conduits_t;

// The conduit is the owner for `functions`.
conduit_t *conduit_take(queue_t *queue, const command_t *command, const channel_user_t *functions);
void conduit_release(conduits_t *idle, conduit_t *conduit);
// Closes those that nobody has taken again.
void conduits_sweep(conduits_t *idle);

#endif
