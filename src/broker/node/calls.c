// SPDX-License-Identifier: GPL-2.0-or-later
// The tasks' collective calls, which go to the root as one.
#include "broker/node/node.h"

void calls_forward(node_t *node)
{
    if (node->forwarded || node->entered < node->alive)
        return;
    node->forwarded = true;
    if (node->work.open)
        work_account(node);
    node->call.leader = tasks_next(node, NULL)->rank;
    wire_writer_t body = {0};
    wire_put_call(&body, &node->call);
    node_send(node, WIRE_ENTER, &body);
}

bool calls_enter(task_t *task, wire_reader_t *body)
{
    node_t *node = task->node;
    wire_call_t call = wire_get_call(body);
    if (body->failed || task->entered || node->work.open != (call.kind == WIRE_CALL_END))
        return false;
    task->entered = true;
    if (node->entered++ == 0)
        node->call = call;
    char reason[WIRE_TEXT_BYTES];
    if (!wire_call_merge(&node->call, &call, reason, sizeof reason)) {
        node_trouble(node, "%s", reason);
        return true;
    }
    if (call.marks & WIRE_CANCELS) {
        loop_report_apart(task);
        node_send_raw(node, WIRE_CANCEL, NULL, 0);
        work_stop(node);
    }
    calls_forward(node);
    return true;
}

bool calls_release(node_t *node, wire_reader_t *body)
{
    if (!node->forwarded)
        return false;
    wire_call_kind_t kind = node->call.kind;
    node->forwarded = false;
    node->entered = 0;
    node->open = node->started = kind != WIRE_CALL_FINALIZE;
    node->broadcasting = kind == WIRE_CALL_BCAST;
    EACH_TASK (task, node)
        task->entered = false;
    if (node->mesh.broken && (kind == WIRE_CALL_BCAST || kind == WIRE_CALL_POOL))
        node_trouble(node, "%s has lost its link to another node's broker", node->options->name);

    // The tasks are asleep until the release, so their slots can be set up with no lock.
    if (wire_call_begins_work(kind))
        work_begin(node);
    else if (kind == WIRE_CALL_END)
        work_close(node);
    tasks_send(node, NULL, WIRE_RELEASE, body);
    if (kind == WIRE_CALL_FINALIZE)
        tasks_detach(node);
    return true;
}
