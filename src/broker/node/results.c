// SPDX-License-Identifier: GPL-2.0-or-later
// Results and bounds. Those of a repeatable packet wait here until the task's slot shows it committed.

#include "broker/node/node.h"

// Out of credit, the node stops listening to its tasks, and they soon block.
void results_add_credit(node_t *node, int64_t bytes)
{
    bool was_paused = node->credit_bytes <= 0;
    node->credit_bytes += bytes;
    if (was_paused != (node->credit_bytes <= 0))
        EACH_TASK (task, node)
            link_pause(task->link, !was_paused);
}

void results_lower_bound(node_t *node, double bound)
{
    if (!node->work.open || !(bound < node->work.bound))
        return;
    node->work.bound = bound;
    EACH_TASK (task, node)
        task->slot.shared->bound = bound;
}

void results_tell_bound(node_t *node)
{
    if (!(node->work.bound < node->work.told_bound))
        return;
    node->work.told_bound = node->work.bound;
    wire_writer_t body = {0};
    wire_put_double(&body, node->work.bound);
    node_send(node, WIRE_BOUND, &body);
}

static void pass_on(node_t *node, wire_type_t type, wire_reader_t *body)
{
    const wire_call_t *call = &node->work.call;
    bool is_staged = call->kind == WIRE_CALL_LOOP && call->flags & WIRE_REPEATABLE;
    if (type == WIRE_RESULT) {
        node_send_raw(node, is_staged ? WIRE_STAGED : WIRE_RESULT, body->data, body->left);
        results_add_credit(node, -(int64_t)body->left);
        return;
    }
    results_lower_bound(node, wire_get_double(body));
    if (!is_staged)
        results_tell_bound(node);
}

bool results_take(task_t *task, wire_type_t type, wire_reader_t *body)
{
    node_t *node = task->node;
    if (!(node->work.open || task->is_late) || (type != WIRE_RESULT && type != WIRE_BOUND))
        return false;
    task->part.frames++;
    if (node->work.call.flags & WIRE_REPEATABLE)
        buffer_push(task->held, type, body);
    else
        pass_on(node, type, body);
    return true;
}

bool results_release(task_t *task, uint64_t frames)
{
    uint64_t before = task->part.seen.frames;
    wire_reader_t body;
    for (wire_type_t type; task->part.seen.frames < frames && (type = buffer_peek(task->held, &body));
         task->part.seen.frames++) {
        pass_on(task->node, type, &body);
        buffer_pop(task->held);
    }
    return task->part.seen.frames > before;
}

void results_drop(task_t *task)
{
    evbuffer_drain(task->held, SIZE_MAX);
    task->part.frames = task->part.seen.frames;
}

// Rank 0 is the first task of its node.
void results_deliver(node_t *node, const wire_reader_t *body)
{
    task_t *gatherer = &node->tasks[0];
    link_send_raw(gatherer->link, WIRE_RESULT, body->data, body->left);
    if (gatherer->link)
        gatherer->slot.shared->mail = true;
    node->delivered_bytes += body->left;
    results_confirm(node);
}

void results_confirm(node_t *node)
{
    task_t *gatherer = &node->tasks[0];
    if (gatherer->link && node->delivered_bytes)
        gatherer->slot.shared->mail = true;
    if (node->delivered_bytes < caps_link_bytes(&node->options->step) ||
        link_backlog_bytes(gatherer->link) > 0)
        return;
    wire_writer_t body = {0};
    wire_put_u64(&body, node->delivered_bytes);
    node_send(node, WIRE_TAKEN, &body);
    node->delivered_bytes = 0;
}
