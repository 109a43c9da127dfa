// SPDX-License-Identifier: GPL-2.0-or-later
// Calls another broker's gate.
#ifndef DWM_OVERLAY_DIAL_H
#define DWM_OVERLAY_DIAL_H

#include "overlay/link.h"
#include "overlay/messages.h"

// Gets a sealed link to hand over, on which both ends have proved themselves; or NULL and the reason.
typedef void dial_done_f(void *owner, link_t *link, const char *error);

typedef struct {
    double seconds;  // in which the caller is not stopped; 0 for HANDSHAKE_TIMEOUT_S
    bool is_patient; // time does not count while the callee's host answers, and a missing route may return
} dial_limit_t;

// `endpoint` is HOST:PORT. Calls `done` once, from the event loop.
void dial(reactor_t *reactor, const char *endpoint, const step_t *step, dial_limit_t limit, dial_done_f *done,
          void *owner);

// The root greets every caller as one that would join its tree. Any other has this among its routes.
#define DIAL_GUESTS_ROUTE                                                                                    \
    {                                                                                                        \
        &tree_greeting_type, route_ignore                                                                    \
    }

#endif
