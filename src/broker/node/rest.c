// SPDX-License-Identifier: GPL-2.0-or-later
// A shared node tells the root when its owner needs it, and rests if the root says so. A task that is then in
// a packet crawls. Repeatable work does that packet elsewhere, and can end without the task.
#include <math.h>

#include "broker/node/node.h"
#include "common/clock.h"
#include "wire/status.h"

static const double LOOK_S = 0.25;
// Most packets end by themselves within this time, even at a crawl.
static const double LEAST_PATIENCE_S = 1;

static bool revoke_packet(task_t *task)
{
    node_t *node = task->node;
    if (!work_lock(task))
        return false;
    // What it has committed must all be here, and passed on, before the rest is forgotten.
    uint64_t frames = slot_tally(&task->slot)->frames;
    bool revoked = frames <= task->part.frames &&
                   (node->work.call.kind == WIRE_CALL_LOOP ? loop_revoke(task)
                                                           : slot_revoke(&task->slot, &node->pool.spare));
    work_unlock(task);
    results_release(task, revoked ? frames : 0);
    if (revoked)
        busy_waste(task);
    return task->part.is_revoked = revoked;
}

// The more of a packet is done, the longer it is worth waiting for the owner to leave.
static bool is_overdue(const task_t *task)
{
    const node_t *node = task->node;
    double began_s = task->slot.shared->began_s, stuck_s = clock_now_s() - fmax(node->rest.since_s, began_s);
    return stuck_s >= LEAST_PATIENCE_S &&
           (node->work.over || stuck_s >= fmax(node->rest.patience_s, (node->rest.since_s - began_s) / 2));
}

static void free_stuck_packets(node_t *node)
{
    const work_t *work = &node->work;
    if (!node->rest.is_on || !wire_owner_needs_node(node->rest.owner) || !work->open ||
        !(work->call.flags & WIRE_REPEATABLE) || work->call.kind == WIRE_CALL_DISPATCH)
        return;
    bool any = false;
    EACH_TASK (task, node)
        if (task->part.state == TASK_BUSY && !task->part.is_revoked && !task->entered && is_overdue(task))
            any |= revoke_packet(task);
    if (!any)
        return;
    work_tend(node, NULL);
    calls_forward(node);
}

// Such a task may turn out to have left the work for good, so its node must go on resting.
static bool has_revoked_task(node_t *node)
{
    EACH_TASK (task, node)
        if (node->work.open && !node->work.over && (task->part.is_revoked || task->part.abstains))
            return true;
    return false;
}

static void on_look(int fd, short what, void *owner)
{
    node_t *node = owner;
    if (node->leaving)
        return;
    broker_after(node->rest.timer, LOOK_S);
    wire_status_t status;
    wire_status_read(node->options->name, &status);
    // Without an agent, nothing says that the owner is there.
    wire_owner_t now = wire_owner_needs_node(status.owner) ? status.owner : WIRE_OWNER_AWAY;
    if (now != node->rest.owner && !has_revoked_task(node))
        node_send_raw(node, WIRE_OWNER, &(uint8_t){node->rest.owner = now}, 1);
    free_stuck_packets(node);
}

void rest_watch_owner(node_t *node)
{
    if (!node->options->is_shared)
        return;
    node->rest.timer = broker_need(evtimer_new(node->base, on_look, node));
    on_look(-1, 0, node);
}

static void set_rest(node_t *node, bool is_on)
{
    node->rest.is_on = is_on;
    node->rest.since_s = clock_now_s();
    node->rest.patience_s = INFINITY;
    if (!node->work.open)
        return;
    EACH_TASK (task, node)
        task->slot.shared->rest = is_on;
    // The root has forgotten its last request.
    node->loop.told_idle = -1;
    work_tend_after(node, 0);
}

bool rest_message(node_t *node, wire_type_t type, wire_reader_t *body)
{
    if (type == WIRE_REST)
        set_rest(node, wire_get_u8(body));
    else
        node->rest.patience_s = wire_get_double(body);
    free_stuck_packets(node);
    return true;
}

bool rest_excuses(const task_t *task)
{
    const work_t *work = &task->node->work;
    return work->open && work->over && task->part.is_revoked &&
           !(task->rank == 0 && work->call.marks & WIRE_GATHERS);
}
