// SPDX-License-Identifier: GPL-2.0-or-later
// Which function takes which message.
#ifndef DWM_OVERLAY_ROUTE_H
#define DWM_OVERLAY_ROUTE_H

#include "common/message.h"

typedef struct link link_t;

typedef struct {
    uint32_t id;  // of the node, the task or the client, where that is known
    link_t *link; // NULL if the message has come through the tree
} sender_t;

// A list of these ends with {0}.
typedef struct {
    const message_type_t *type;
    // Returns false for a message that is out of place. Its fields last until then.
    bool (*take)(void *owner, sender_t sender, const void *fields);
} route_t;

static inline bool route_ignore(void *owner, sender_t sender, const void *fields)
{
    return true;
}

// Returns the route for the frame, or NULL. `routes` may be NULL.
static inline const route_t *route_find(const route_t *routes, const frame_t *frame)
{
    for (; routes && routes->type; routes++)
        if (routes->type->code == frame->type)
            return routes;
    return NULL;
}

// Returns false if there is no route, or if the message is malformed or out of place.
static inline bool route_deliver(const route_t *route, void *owner, sender_t sender, const frame_t *frame)
{
    message_room_t fields;
    return route && message_get(frame, route->type, &fields) && route->take(owner, sender, &fields);
}

#endif
