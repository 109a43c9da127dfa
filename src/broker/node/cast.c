// SPDX-License-Identifier: GPL-2.0-or-later
// A node's part in a broadcast: between its relay, its tasks and the root.
#include "broker/gauge.h"
#include "broker/node/node.h"
#include "common/clock.h"

// After a loss, the source starts again from what the root last heard.
static const double TELL_S = 0.5;

static bool is_congested(void *owner)
{
    node_t *node = owner;
    EACH_TASK (task, node)
        if (link_backlog_bytes(task->link) >= caps_link_bytes(&node->options->step))
            return true;
    return false;
}

// Through the tree, these reports are what holds the source back.
static void tell_progress(node_t *node)
{
    cast_t *cast = &node->cast;
    uint64_t have = relay_have_bytes(cast->relay);
    bool is_due = cast->is_by_tree ? have < cast->size &&
                                         have - cast->told_bytes >= relay_piece_bytes(&node->options->step) &&
                                         !is_congested(node)
                                   : have == cast->size || clock_now_s() >= cast->told_s + TELL_S;
    if (!is_due || have == cast->told_bytes)
        return;
    cast->told_s = clock_now_s();
    wire_writer_t body = {0};
    wire_put_u64(&body, cast->told_bytes = have);
    node_send(node, WIRE_HAVE, &body);
}

static void on_packet(void *owner, const wire_reader_t *packet)
{
    node_t *node = owner;
    EACH_TASK (task, node)
        if (task != node->cast.source)
            link_send_raw(task->link, WIRE_DATA, packet->data, packet->left);
    tell_progress(node);
}

static void pull(void *owner, uint64_t offset, uint32_t size)
{
    const task_t *source = ((node_t *)owner)->cast.source;
    wire_writer_t body = {0};
    wire_put_u64(&body, offset);
    wire_put_u32(&body, size);
    link_send(source ? source->link : NULL, WIRE_PULL, &body);
}

static void on_break(void *node, uint32_t epoch)
{
    wire_writer_t body = {0};
    wire_put_u32(&body, epoch);
    node_send(node, WIRE_BROKEN, &body);
}

static void on_gauged(void *node, uint32_t round, double bytes_per_s)
{
    wire_writer_t body = {0};
    wire_put_u32(&body, round);
    wire_put_double(&body, bytes_per_s);
    node_send(node, WIRE_GAUGE, &body);
}

void cast_init(node_t *node)
{
    static const relay_handler_t handler = {pull, on_packet, is_congested, on_break};
    node->cast.relay = relay_create(node->base, &node->options->step, &handler, node);
}

void cast_regulate(node_t *node)
{
    if (node->cast.size == 0)
        return;
    relay_regulate(node->cast.relay);
    tell_progress(node);
}

void cast_end(node_t *node)
{
    relay_end(node->cast.relay);
    node->cast = (cast_t){.relay = node->cast.relay};
}

void cast_from_task(task_t *task, const wire_reader_t *packet)
{
    node_t *node = task->node;
    if (task == node->cast.source && node->cast.is_by_tree)
        node_send_raw(node, WIRE_DATA, packet->data, packet->left);
    else if (task == node->cast.source)
        relay_take(node->cast.relay, packet);
}

static const char *get_endpoint(const node_t *node, wire_reader_t *body)
{
    const char *endpoint = wire_get_string(body);
    return *endpoint ? endpoint : node->options->root;
}

static void begin(node_t *node, wire_reader_t *body)
{
    cast_t *cast = &node->cast;
    *cast = (cast_t){
        .relay = cast->relay, .size = wire_get_u64(body), .told_s = clock_now_s(), .is_by_tree = true};
    EACH_TASK (task, node)
        if (task->rank == node->source_rank)
            cast->source = task;
    relay_begin(cast->relay, cast->size);
    if (wire_get_u8(body))
        mesh_open_gate(node);
}

static void take_route(node_t *node, wire_reader_t *body)
{
    relay_route_t route = {.epoch = wire_get_u32(body)};
    route.feed = wire_get_u8(body);
    route.offset = wire_get_u64(body);
    route.children = wire_get_u32(body);
    route.parent = get_endpoint(node, body);
    node->cast.is_by_tree = route.feed == WIRE_FED_BY_TREE;
    relay_route(node->cast.relay, route);
    tell_progress(node);
}

bool cast_from_root(node_t *node, wire_type_t type, wire_reader_t *body)
{
    link_t *source = node->cast.source ? node->cast.source->link : NULL;
    if (type == WIRE_CAST) {
        begin(node, body);
    } else if (type == WIRE_ROUTE) {
        take_route(node, body);
    } else if (type == WIRE_DATA) {
        relay_take(node->cast.relay, body);
    } else if (type == WIRE_GAUGE) {
        uint32_t round = wire_get_u32(body);
        gauge_measure(node->base, &node->options->step, get_endpoint(node, body), round, on_gauged, node);
    } else {
        link_send_raw(source, type, body->data, body->left);
        if (type == WIRE_CAST_END)
            cast_end(node);
    }
    return true;
}
