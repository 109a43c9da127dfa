// SPDX-License-Identifier: GPL-2.0-or-later
// Calls another broker's gate.
#ifndef DWM_BROKER_DIAL_H
#define DWM_BROKER_DIAL_H

#include "broker/broker.h"
#include "broker/link.h"

// Gets a link to hand over, on which both ends have proved themselves; or NULL and the reason.
typedef void dial_done_t(void *owner, link_t *link, const char *error);

// `endpoint` is HOST:PORT. Calls `done` once, from the event loop, within HANDSHAKE_TIMEOUT_S.
void dial(struct event_base *base, const char *endpoint, const step_t *step, dial_done_t *done, void *owner);

typedef struct {
    double seconds;  // in which the caller is not stopped
    bool is_patient; // time does not count while the callee's host answers, and a missing route may return
} dial_limit_t;

void dial_within(struct event_base *base, const char *endpoint, const step_t *step, dial_limit_t limit,
                 dial_done_t *done, void *owner);

// Calls an abstract socket of this user's, and tells it the protocol's version. Returns NULL if there is
// none.
link_t *dial_locally(struct event_base *base, const char *name, const link_handler_t *handler, void *owner);

#endif
