// SPDX-License-Identifier: GPL-2.0-or-later
// Mail between the node's tasks and a dispatcher. If that is on this node, its line to the root runs through
// here.
#include "broker/dial.h"
#include "broker/node/node.h"

static bool on_dispatcher_message(void *node, link_t *link, wire_type_t type, wire_reader_t *body)
{
    wire_writer_t wrapped = {0};
    wire_put_u8(&wrapped, type);
    wire_put_raw(&wrapped, body->data, body->left);
    node_send(node, WIRE_TUNNEL, &wrapped);
    return true;
}

static void on_dispatcher_close(void *owner, link_t *link, const char *why)
{
    node_t *node = owner;
    node->dispatcher = NULL;
    if (node->work.open && !node->work.over)
        node_trouble(node, "the sdwm that started this step has gone from %s", node->options->name);
}

static bool call_dispatcher(node_t *node, wire_reader_t body)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, on_dispatcher_message, on_dispatcher_close, NULL};
    if (wire_get_u8(&body))
        return true;
    node->dispatcher = dial_locally(node->base, wire_get_string(&body), &handler, node);
    if (!node->dispatcher)
        node_trouble(node, "the broker on %s cannot reach sdwm", node->options->name);
    return node->dispatcher;
}

static void introduce_dispatcher(node_t *node, const wire_reader_t *from_task)
{
    wire_writer_t body = {0};
    wire_put_raw(&body, from_task->data, from_task->left);
    for (int stream = 0; stream < WIRE_STREAM_COUNT; stream++)
        wire_put_string(&body, node->options->streams[stream]);
    node_send(node, WIRE_DISPATCHER, &body);
}

bool mail_from_task(task_t *task, wire_type_t type, wire_reader_t *body)
{
    node_t *node = task->node;
    if (!node->work.open || node->work.call.kind != WIRE_CALL_DISPATCH)
        return false;
    if (type == WIRE_DISPATCHER) {
        if (call_dispatcher(node, *body))
            introduce_dispatcher(node, body);
        return true;
    }
    wire_writer_t mail = {0};
    wire_put_u32(&mail, node->options->id);
    wire_put_u32(&mail, task - node->tasks);
    wire_put_raw(&mail, body->data, body->left);
    results_add_credit(node, -(int64_t)mail.size);
    node_send(node, WIRE_MAIL, &mail);
    return true;
}

bool mail_from_root(node_t *node, wire_type_t type, wire_reader_t *body)
{
    if (type == WIRE_TUNNEL) {
        type = wire_get_u8(body);
        link_send_raw(node->dispatcher, type, body->data, body->left);
        return true;
    }
    uint32_t id = wire_get_u32(body);
    if (id < node->options->tasks)
        link_send_raw(node->tasks[id].link, WIRE_RESULT, body->data, body->left);
    return id < node->options->tasks;
}
