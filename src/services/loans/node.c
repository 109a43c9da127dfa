// SPDX-License-Identifier: GPL-2.0-or-later
// Gives the node's speed on another job's scale, and ends a lent node's commands when their lease runs out.
#include <math.h>

#include "overlay/need.h"
#include "overlay/silence.h"
#include "services/loans/loans.h"
#include "services/loans/messages.h"
#include "wire/status.h"

typedef struct {
    node_t *node;
    watch_t *tick;
    unsigned silent_ticks;
} lease_t;

// Counting ticks one by one leaves out the time in which the job is suspended.
static void on_tick(void *owner)
{
    lease_t *lease = owner;
    if (++lease->silent_ticks < SILENCE_TICKS)
        watch_after(lease->tick, node_tick_s(lease->node));
    else
        node_give_up(lease->node, "the job that borrows this node has stopped answering");
}

static bool take_lease(void *owner, sender_t sender, const void *fields)
{
    lease_t *lease = owner;
    lease->silent_ticks = 0;
    watch_after(lease->tick, node_tick_s(lease->node));
    return true;
}

static double speed_on(const launch_t *launch, uint32_t own_scale, uint32_t scale)
{
    wire_status_t status;
    if (scale == own_scale)
        return launch->node.usable;
    if (scale >= WIRE_PROFILE_COUNT || !wire_status_read(launch->node.name, &status))
        return 0;
    return wire_status_usable(&status, scale, launch->cpus ? launch->cpus : launch->node.tasks);
}

static bool take_probe(void *owner, sender_t sender, const void *fields)
{
    const lease_t *lease = owner;
    const launch_t *launch = node_launch(lease->node);
    uint32_t own = launch->cpus || !isfinite(launch->node.usable) ? launch->profile : LOAN_SCALE_OF_GPUS;
    uint32_t asked = ((const loan_probe_t *)fields)->scale, scale = asked == LOAN_SCALE_OF_NODE ? own : asked;
    double speed = speed_on(launch, own, scale);
    node_send(lease->node, MSG(loan_figures, launch->root, scale, speed > 0 ? speed : 0));
    return asked == LOAN_SCALE_OF_NODE || take_lease(owner, sender, NULL);
}

void loans_serve_node(node_t *node)
{
    static const route_t from_root[] = {{&loan_lease_type, take_lease}, {&loan_probe_type, take_probe}, {0}};
    static const node_service_t service = {.from_root = from_root};
    lease_t *lease = NEW(lease_t, .node = node);
    lease->tick = watch_timer(node_reactor(node), on_tick, lease);
    node_add_service(node, &service, lease);
}
