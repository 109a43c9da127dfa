// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/bcast/relay.h"

#include <sys/param.h>
#include <sys/queue.h>

#include "overlay/caps.h"
#include "overlay/dial.h"
#include "overlay/need.h"

// The root has other ways, so a firewall is not worth a long wait.
static const dial_limit_t CALL_LIMIT = {.seconds = 5};

typedef struct child {
    relay_t *relay;
    link_t *link;
    uint32_t epoch;
    LIST_ENTRY(child) entry;
} child_t;

typedef struct {
    relay_t *relay;
    uint32_t epoch;
} call_t;

struct relay {
    reactor_t *reactor;
    const step_t *step;
    const relay_handler_t *handler;
    void *owner;
    cast_route_t route;          // its offset is that of the next packet to pass on
    uint64_t size, have, pulled; // the size is 0 between broadcasts
    link_t *parent;
    LIST_HEAD(, child) children;
};

uint32_t relay_piece_bytes(const step_t *step)
{
    return caps_link_bytes(step) / CAST_PACKET_BYTES * CAST_PACKET_BYTES;
}

relay_t *relay_create(reactor_t *reactor, const step_t *step, const relay_handler_t *handler, void *owner)
{
    relay_t *relay = need(malloc(sizeof *relay));
    *relay = (relay_t){.reactor = reactor, .step = step, .handler = handler, .owner = owner};
    return relay;
}

uint64_t relay_have_bytes(const relay_t *relay)
{
    return relay->have;
}

static bool can_pass_on(const relay_t *relay)
{
    uint32_t ready = 0;
    for (const child_t *child = LIST_FIRST(&relay->children); child; child = LIST_NEXT(child, entry))
        ready += child->epoch == relay->route.epoch &&
                 link_backlog_bytes(child->link) < caps_link_bytes(relay->step);
    return ready >= relay->route.children &&
           !(relay->handler->is_congested && relay->handler->is_congested(relay->owner));
}

void relay_regulate(relay_t *relay)
{
    uint64_t next = relay->route.offset;
    bool flows = can_pass_on(relay);
    link_pause(relay->parent, !flows);
    if (flows && relay->route.feed == CAST_FED_BY_SOURCE && next == relay->pulled && next < relay->size) {
        relay->pulled = MIN(next + relay_piece_bytes(relay->step), relay->size);
        relay->handler->pull(relay->owner, (cast_pull_t){next, relay->pulled - next});
    }
}

void relay_take(relay_t *relay, const cast_data_t *data)
{
    uint64_t offset = data->offset, size = data->packet.size;
    if (offset >= relay->size || size != MIN(relay->size - offset, CAST_PACKET_BYTES))
        return;
    if (offset == relay->route.offset && offset < relay->pulled) {
        relay->route.offset += size;
        for (child_t *child = LIST_FIRST(&relay->children); child; child = LIST_NEXT(child, entry))
            if (child->epoch == relay->route.epoch)
                link_send(child->link, (message_t){&cast_data_type, data});
    }
    if (offset == relay->have && relay->handler->on_packet) {
        relay->have += size;
        relay->handler->on_packet(relay->owner, data);
    }
    relay_regulate(relay);
}

// The child says so too, or its parent in the tree does.
static void on_child_close(void *owner, link_t *link, const char *why)
{
    child_t *child = owner;
    LIST_REMOVE(child, entry);
    free(child);
}

static void on_child_drained(void *owner)
{
    relay_regulate(((child_t *)owner)->relay);
}

void relay_adopt(relay_t *relay, link_t *link, uint32_t epoch)
{
    static const link_handler_t handler = {.on_close = on_child_close, .on_drained = on_child_drained};
    child_t *child = need(malloc(sizeof *child));
    *child = (child_t){.relay = relay, .link = link, .epoch = epoch};
    LIST_INSERT_HEAD(&relay->children, child, entry);
    link_hand_over(link, &handler, child);
    relay_regulate(relay);
}

static void drop_links_before(relay_t *relay, uint32_t epoch)
{
    link_close(relay->parent);
    relay->parent = NULL;
    for (child_t *child = LIST_FIRST(&relay->children), *next; child; child = next) {
        next = LIST_NEXT(child, entry);
        if (child->epoch < epoch) {
            link_close(child->link);
            on_child_close(child, NULL, NULL);
        }
    }
}

static bool take_data(void *relay, sender_t sender, const void *data)
{
    relay_take(relay, data);
    return true;
}

static void on_parent_close(void *owner, link_t *link, const char *why)
{
    relay_t *relay = owner;
    relay->parent = NULL;
    if (relay->route.offset < relay->size)
        relay->handler->on_break(relay->owner, relay->route.epoch);
}

static void on_dialled(void *owner, link_t *link, const char *error)
{
    static const route_t routes[] = {{&cast_data_type, take_data}, DIAL_GUESTS_ROUTE, {0}};
    static const link_handler_t handler = {sizeof(uint64_t) + CAST_PACKET_BYTES, routes,
                                           .on_close = on_parent_close};
    call_t call = *(call_t *)owner;
    relay_t *relay = call.relay;
    free(owner);
    if (call.epoch != relay->route.epoch || relay->route.feed != CAST_FED_BY_PARENT) {
        link_close(link);
    } else if (!link) {
        relay->handler->on_break(relay->owner, call.epoch);
    } else {
        link_hand_over(link, &handler, relay);
        relay->parent = link;
        // Only once it can pass them on may the parent's packets come.
        relay_regulate(relay);
        link_send(link, MSG(cast_feed, call.epoch));
    }
}

void relay_route(relay_t *relay, cast_route_t route)
{
    drop_links_before(relay, route.epoch);
    relay->route = route;
    relay->route.parent = NULL;
    relay->pulled = route.feed == CAST_FED_BY_PARENT ? relay->size : route.offset;
    if (route.feed == CAST_FED_BY_PARENT) {
        call_t *call = need(malloc(sizeof *call));
        *call = (call_t){relay, route.epoch};
        dial(relay->reactor, route.parent, relay->step, CALL_LIMIT, on_dialled, call);
    }
    relay_regulate(relay);
}

void relay_begin(relay_t *relay, uint64_t size)
{
    relay->size = size;
    relay->have = 0;
}

void relay_end(relay_t *relay)
{
    drop_links_before(relay, relay->route.epoch + 1);
    relay->route = (cast_route_t){.epoch = relay->route.epoch};
    relay->size = relay->pulled = 0;
}
