// SPDX-License-Identifier: GPL-2.0-or-later
// One broker's part in a broadcast: it takes packets from its parent or from the source, and passes each on
// as it arrives. It keeps none, and reads no faster than its slowest taker, so after a loss the source sends
// again.
#ifndef DWM_BROKER_RELAY_H
#define DWM_BROKER_RELAY_H

#include "broker/link.h"

typedef struct relay relay_t;

typedef struct {
    // Asks the source for these bytes, which are to come through relay_take.
    void (*pull)(void *owner, uint64_t offset, uint32_t size);
    // The rest are for a node. This gets each packet once, in order, with its offset.
    void (*on_packet)(void *owner, const wire_reader_t *packet);
    bool (*is_congested)(void *owner);
    void (*on_break)(void *owner, uint32_t epoch);
} relay_handler_t;

typedef struct {
    uint32_t epoch, children;
    wire_feed_t feed;
    uint64_t offset;
    const char *parent; // an endpoint
} relay_route_t;

relay_t *relay_create(struct event_base *base, const step_t *step, const relay_handler_t *handler,
                      void *owner);
void relay_begin(relay_t *relay, uint64_t size);
void relay_route(relay_t *relay, relay_route_t route);
void relay_end(relay_t *relay);

// Takes over a child's link, which may come before the route.
void relay_adopt(relay_t *relay, link_t *link, uint32_t epoch);
// A packet from the source or from the tree.
void relay_take(relay_t *relay, const wire_reader_t *packet);
// Call it when `is_congested` may have changed.
void relay_regulate(relay_t *relay);
uint64_t relay_have_bytes(const relay_t *relay);

// What is pulled at a time: whole packets.
uint32_t relay_piece_bytes(const step_t *step);

#endif
