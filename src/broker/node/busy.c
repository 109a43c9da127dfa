// SPDX-License-Identifier: GPL-2.0-or-later
// What the root needs for this node's timeline. The broker already hears when a task starts to wait and when
// it goes on, so a packet costs nothing.
#include <math.h>

#include "broker/node/node.h"
#include "common/clock.h"
#include "wire/strip.h"

void busy_begin(node_t *node)
{
    double now_s = clock_now_s();
    node->work.busy = (busy_t){.tasks = node->alive, .began_s = now_s, .counted_s = now_s};
}

void busy_tell(node_t *node)
{
    if (node->work.open && node->work.call.kind != WIRE_CALL_DISPATCH)
        node_send_raw(node, WIRE_BUSY, &(uint8_t){busy_take_share(node)}, 1);
}

// A loop's share goes with each WIRE_PROGRESS. A pool has no such message, so it sends its own: no more often
// than a loop would, nor than the timeline can show.
void busy_change(node_t *node, int tasks)
{
    busy_t *busy = &node->work.busy;
    if (!node->work.open || node->work.over)
        return;
    busy_count(node);
    double period_s =
        fmax(sched_lease_s(node->options->step.nodes), (busy->counted_s - busy->began_s) / WIRE_STRIP_BINS);
    if (node->work.call.kind == WIRE_CALL_POOL && busy->span_s >= period_s)
        busy_tell(node);
    busy->tasks += tasks;
}

void busy_waste(const task_t *task)
{
    node_t *node = task->node;
    // The task has not yet begun a packet of this work.
    if (!task->slot.shared->seeded || node->work.call.kind == WIRE_CALL_DISPATCH)
        return;
    busy_tell(node);
    wire_writer_t body = {0};
    wire_put_double(&body, clock_now_s() - fmax(task->slot.shared->began_s, task->part.busy_since_s));
    node_send(node, WIRE_WASTE, &body);
}
