// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/owners/owners.h"

#include "overlay/need.h"
#include "services/owners/messages.h"
#include "wire/status.h"

static const double LOOK_S = 0.25;

struct lookout {
    node_t *node;
    watch_t *timer;
    wire_owner_t state;
    const lookout_listener_t *functions;
    void *listener;
    bool sleeps_when_idle, is_idle;
};

static void look(void *owner)
{
    lookout_t *lookout = owner;
    if (!lookout->sleeps_when_idle || !lookout->is_idle)
        watch_after(lookout->timer, LOOK_S);
    wire_status_t status;
    wire_status_read(node_launch(lookout->node)->node.name, &status);
    // Without an agent, nothing says that the owner is there.
    wire_owner_t now = wire_owner_needs_node(status.owner) ? status.owner : WIRE_OWNER_AWAY;
    const lookout_listener_t *functions = lookout->functions;
    if (now != lookout->state && !(functions && functions->holds_back(lookout->listener))) {
        lookout->state = now;
        node_send(lookout->node, MSG(owner_news, now));
    }
    if (functions)
        functions->on_look(lookout->listener);
}

static void on_watch(void *owner, bool is_on)
{
    lookout_t *lookout = owner;
    lookout->is_idle = !is_on;
    if (is_on && !watch_is_active(lookout->timer))
        look(lookout);
}

lookout_t *lookout_create(node_t *node)
{
    static const node_service_t service = {.on_watch = on_watch};
    lookout_t *lookout = NEW(lookout_t, .node = node, .is_idle = true);
    if (node_launch(node)->is_shared) {
        lookout->timer = watch_timer(node_reactor(node), look, lookout);
        node_add_service(node, &service, lookout);
        look(lookout);
    }
    return lookout;
}

void lookout_listen(lookout_t *lookout, const lookout_listener_t *functions, void *listener)
{
    lookout->functions = functions;
    lookout->listener = listener;
}

wire_owner_t lookout_state(const lookout_t *lookout)
{
    return lookout->state;
}

void lookout_sleep_when_idle(lookout_t *lookout)
{
    lookout->sleeps_when_idle = true;
}
