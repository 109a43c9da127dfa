// SPDX-License-Identifier: GPL-2.0-or-later
// One broker's part in a broadcast: it takes packets from its parent or from the source, and passes each on
// as it arrives. It keeps none, and reads no faster than its slowest taker, so after a loss the source sends
// again.
#ifndef DWM_SERVICES_BCAST_RELAY_H
#define DWM_SERVICES_BCAST_RELAY_H

#include "overlay/link.h"
#include "services/bcast/messages.h"
#include "wire/launch.h"

typedef struct relay relay_t;

typedef struct {
    // Asks the source for these bytes, which are to come through relay_take.
    void (*pull)(void *owner, cast_pull_t pull);
    // The rest are for a node. This gets each packet once, in order.
    void (*on_packet)(void *owner, const cast_data_t *data);
    bool (*is_congested)(void *owner);
    void (*on_break)(void *owner, uint32_t epoch);
} relay_handler_t;

relay_t *relay_create(reactor_t *reactor, const step_t *step, const relay_handler_t *handler, void *owner);
void relay_begin(relay_t *relay, uint64_t size);
// The parent must be an endpoint, if there is one.
void relay_route(relay_t *relay, cast_route_t route);
void relay_end(relay_t *relay);

// Takes over a child's link, which may come before the route.
void relay_adopt(relay_t *relay, link_t *link, uint32_t epoch);
// A packet from the source or from the tree.
void relay_take(relay_t *relay, const cast_data_t *data);
// Call it when `is_congested` may have changed.
void relay_regulate(relay_t *relay);
uint64_t relay_have_bytes(const relay_t *relay);

// What is pulled at a time: whole packets.
uint32_t relay_piece_bytes(const step_t *step);

#endif
