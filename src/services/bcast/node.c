// SPDX-License-Identifier: GPL-2.0-or-later
// A node's part in a broadcast: between its relay, its tasks and the root.
#include "common/clock.h"
#include "overlay/caps.h"
#include "overlay/need.h"
#include "services/bcast/bcast.h"
#include "services/bcast/gauge.h"
#include "services/bcast/relay.h"

// After a loss, the source starts again from what the root last heard.
static const double TELL_S = 0.5;

enum {
    NO_TASK = -1
};

typedef struct {
    node_t *node;
    relay_t *relay;
    uint32_t tasks;
    int64_t source;            // a task, if it is here
    uint64_t size, told_bytes; // the first is 0 between broadcasts
    double told_s;
    bool is_by_tree;
} cast_t;

static link_t *source_link(const cast_t *cast)
{
    return cast->source == NO_TASK ? NULL : node_task_link(cast->node, cast->source);
}

static bool is_congested(void *owner)
{
    const cast_t *cast = owner;
    for (uint32_t task = 0; task < cast->tasks; task++)
        if (link_backlog_bytes(node_task_link(cast->node, task)) >= caps_link_bytes(node_step(cast->node)))
            return true;
    return false;
}

// Through the tree, these reports are what holds the source back.
static void tell_progress(cast_t *cast)
{
    uint64_t have = relay_have_bytes(cast->relay);
    bool is_due = cast->is_by_tree
                      ? have < cast->size &&
                            have - cast->told_bytes >= relay_piece_bytes(node_step(cast->node)) &&
                            !is_congested(cast)
                      : have == cast->size || clock_now_s() >= cast->told_s + TELL_S;
    if (!is_due || have == cast->told_bytes)
        return;
    cast->told_s = clock_now_s();
    cast->told_bytes = have;
    node_send(cast->node, MSG(cast_have, have));
}

static void on_packet(void *owner, const cast_data_t *data)
{
    cast_t *cast = owner;
    for (uint32_t task = 0; task < cast->tasks; task++)
        if (task != cast->source)
            link_send(node_task_link(cast->node, task), (message_t){&cast_data_type, data});
    tell_progress(cast);
}

static void pull(void *cast, cast_pull_t piece)
{
    link_send(source_link(cast), (message_t){&cast_pull_type, &piece});
}

static void on_break(void *cast, uint32_t epoch)
{
    node_send(((cast_t *)cast)->node, MSG(cast_broken, epoch));
}

// A task has taken what was queued for it, or has died.
static void regulate(void *owner, uint32_t task)
{
    cast_t *cast = owner;
    if (cast->size == 0)
        return;
    relay_regulate(cast->relay);
    tell_progress(cast);
}

static void end(void *owner, const char *reason)
{
    cast_t *cast = owner;
    relay_end(cast->relay);
    cast->size = 0;
    cast->source = NO_TASK;
}

static bool take_end(void *cast, sender_t sender, const void *news)
{
    link_send(source_link(cast), MSG(cast_end));
    end(cast, NULL);
    return true;
}

static bool take_tasks_data(void *owner, sender_t sender, const void *data)
{
    cast_t *cast = owner;
    if (sender.id == cast->source && cast->is_by_tree)
        node_send(cast->node, (message_t){&cast_data_type, data});
    else if (sender.id == cast->source)
        relay_take(cast->relay, data);
    return true;
}

static bool take_roots_data(void *cast, sender_t sender, const void *data)
{
    relay_take(((cast_t *)cast)->relay, data);
    return true;
}

static bool take_pull(void *cast, sender_t sender, const void *piece)
{
    pull(cast, *(const cast_pull_t *)piece);
    return true;
}

static bool take_begin(void *owner, sender_t sender, const void *fields)
{
    cast_t *cast = owner;
    const cast_begin_t *begin = fields;
    *cast = (cast_t){cast->node,        cast->relay,         cast->tasks,
                     NO_TASK,           .size = begin->size, .told_s = clock_now_s(),
                     .is_by_tree = true};
    for (uint32_t task = 0; task < cast->tasks; task++)
        if (node_task_link(cast->node, task) && node_task_rank(cast->node, task) == begin->source_rank)
            cast->source = task;
    relay_begin(cast->relay, cast->size);
    if (begin->has_callers)
        node_admit_guests(cast->node);
    return true;
}

static const char *or_root(const cast_t *cast, const char *endpoint)
{
    return *endpoint ? endpoint : node_launch(cast->node)->root;
}

static bool take_route(void *owner, sender_t sender, const void *fields)
{
    cast_t *cast = owner;
    cast_route_t route = *(const cast_route_t *)fields;
    route.parent = or_root(cast, route.parent);
    cast->is_by_tree = route.feed == CAST_FED_BY_TREE;
    relay_route(cast->relay, route);
    tell_progress(cast);
    return true;
}

static void on_gauged(void *cast, uint32_t round, double bytes_per_s)
{
    node_send(((cast_t *)cast)->node, MSG(gauge_result, round, bytes_per_s));
}

static bool take_gauge_order(void *owner, sender_t sender, const void *fields)
{
    cast_t *cast = owner;
    const gauge_order_t *order = fields;
    gauge_measure(node_reactor(cast->node), node_step(cast->node), or_root(cast, order->endpoint),
                  order->round, on_gauged, cast);
    return true;
}

static bool take_child(void *cast, sender_t sender, const void *feed)
{
    relay_adopt(((cast_t *)cast)->relay, sender.link, ((const cast_feed_t *)feed)->epoch);
    return true;
}

void bcast_serve_node(node_t *node)
{
    static const route_t from_root[] = {{&cast_data_type, take_roots_data},
                                        {&cast_pull_type, take_pull},
                                        {&cast_begin_type, take_begin},
                                        {&cast_route_type, take_route},
                                        {&cast_end_type, take_end},
                                        {&gauge_order_type, take_gauge_order},
                                        {0}};
    static const route_t from_tasks[] = {{&cast_data_type, take_tasks_data}, {0}};
    static const route_t from_guests[] = {
        {&cast_feed_type, take_child}, {&gauge_flow_type, gauge_serve}, {0}};
    static const node_service_t service = {
        from_root,          from_tasks, from_guests, .on_task_close = regulate, .on_task_drained = regulate,
        .on_root_loss = end};
    static const relay_handler_t handler = {pull, on_packet, is_congested, on_break};
    cast_t *cast = NEW(cast_t, .node = node, .tasks = node_launch(node)->node.tasks, .source = NO_TASK);
    cast->relay = relay_create(node_reactor(node), node_step(node), &handler, cast);
    node_add_service(node, &service, cast);
}
