// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/owners/owners.h"

#include "overlay/need.h"
#include "services/owners/messages.h"

enum {
    MOST_LISTENERS = 4
};

struct owners {
    wire_owner_t *states; // by node
    struct {
        void (*on_change)(void *listener, uint32_t id);
        void *listener;
    } listeners[MOST_LISTENERS];
    size_t listener_count;
};

static void change(owners_t *owners, uint32_t id, wire_owner_t state)
{
    owners->states[id] = state;
    for (size_t i = 0; i < owners->listener_count; i++)
        owners->listeners[i].on_change(owners->listeners[i].listener, id);
}

static bool take_news(void *owners, sender_t sender, const void *fields)
{
    const owner_news_t *news = fields;
    if (news->owner >= WIRE_OWNER_COUNT)
        return false;
    change(owners, sender.id, news->owner);
    return true;
}

// A node without tasks yields nothing.
static void on_leave(void *owner, uint32_t id)
{
    owners_t *owners = owner;
    if (wire_owner_needs_node(owners->states[id]))
        change(owners, id, WIRE_OWNER_AWAY);
}

owners_t *owners_create(root_t *root)
{
    static const route_t from_nodes[] = {{&owner_news_type, take_news}, {0}};
    static const root_service_t service = {.from_nodes = from_nodes, .on_leave = on_leave};
    owners_t *owners = NEW(owners_t, .states = need(calloc(root_step(root)->nodes, sizeof(wire_owner_t))));
    root_add_service(root, &service, owners);
    return owners;
}

void owners_listen(owners_t *owners, void (*on_change)(void *listener, uint32_t id), void *listener)
{
    need_room(owners->listener_count < MOST_LISTENERS);
    owners->listeners[owners->listener_count].on_change = on_change;
    owners->listeners[owners->listener_count++].listener = listener;
}

wire_owner_t owners_state(const owners_t *owners, uint32_t id)
{
    return owners->states[id];
}
