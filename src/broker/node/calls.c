// SPDX-License-Identifier: GPL-2.0-or-later
// The tasks' collective calls, which go to the root as one.
#include "broker/node/node.h"

void calls_forward(node_t *node)
{
    uint32_t excused = 0;
    if (node->options->is_shared)
        EACH_TASK (task, node)
            excused += rest_excuses(task);
    if (node->forwarded || node->alive == 0 || node->entered + excused < node->alive)
        return;
    node->forwarded = true;
    if (node->entered == 0)
        node->call = (wire_call_t){.kind = WIRE_CALL_END};
    node->call.marks |= excused ? WIRE_LATE : 0;
    node->call.leader = UINT32_MAX;
    EACH_TASK (task, node) {
        task->is_late = !task->entered;
        if (task->entered && task->rank < node->call.leader)
            node->call.leader = task->rank;
    }
    if (node->work.open)
        work_account(node);
    wire_writer_t body = {0};
    wire_put_call(&body, &node->call);
    node_send(node, WIRE_ENTER, &body);
}

bool calls_enter(task_t *task, wire_reader_t *body)
{
    node_t *node = task->node;
    wire_call_t call = wire_get_call(body);
    bool has_missed_end = task->is_late && !node->work.open;
    task->is_late = false;
    if (has_missed_end) {
        link_send_raw(task->link, WIRE_RELEASE, node->rest.release.data, node->rest.release.size);
        return call.kind == WIRE_CALL_END;
    }
    if (body->failed || task->entered || node->work.open != (call.kind == WIRE_CALL_END))
        return false;
    task->entered = true;
    char reason[WIRE_TEXT_BYTES];
    if (node->entered++ == 0) {
        node->call = call;
    } else if (!wire_call_merge(&node->call, &call, reason, sizeof reason)) {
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
    node->source_rank = kind == WIRE_CALL_BCAST ? node->call.second : -1;
    wire_writer_free(&node->rest.release);
    if (wire_get_u32(&(wire_reader_t){body->data, body->left, false}) & WIRE_LATE)
        wire_put_raw(&node->rest.release, body->data, body->left);
    broker_need(node->rest.release.failed ? NULL : node);
    if (node->mesh.broken && kind == WIRE_CALL_POOL)
        node_trouble(node, "%s has lost its link to another node's broker", node->options->name);

    // The tasks are asleep until the release, so their slots can be set up with no lock.
    if (wire_call_begins_work(kind))
        work_begin(node);
    else if (kind == WIRE_CALL_END)
        work_close(node);
    tasks_show_life(node);
    EACH_TASK (task, node) {
        if (task->entered)
            link_send_raw(task->link, WIRE_RELEASE, body->data, body->left);
        task->entered = false;
    }
    if (kind == WIRE_CALL_FINALIZE)
        tasks_detach(node);
    return true;
}
