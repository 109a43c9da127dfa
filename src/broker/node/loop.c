// SPDX-License-Identifier: GPL-2.0-or-later
// Takes the node's leases, and tells the root what its tasks have done.
#include <math.h>

#include "broker/node/node.h"
#include "common/clock.h"

static const double PACKET_S_PER_VALUE_BYTE = 3e-8;
// A timer may fire this much early.
static const double TIMER_SLACK_S = 0.005;
// What is left of a task's earlier measurements after each new one.
static const double MEMORY = 0.7;

static double lease_s(const node_t *node)
{
    return sched_lease_s(node->options->step.nodes);
}

double loop_values_s(const node_t *node)
{
    const wire_call_t *call = &node->work.call;
    return call->flags & WIRE_REPEATABLE ? PACKET_S_PER_VALUE_BYTE * wire_reductions_bytes(&call->reductions)
                                         : 0;
}

void loop_begin(node_t *node)
{
    loop_t *loop = &node->loop;
    sched_ranges_free(&loop->unstarted);
    sched_ranges_free(&loop->done);
    sched_ranges_free(&loop->back);
    // The root takes every task as asking.
    *loop = (loop_t){.told_idle = node->alive, .reported_s = clock_now_s()};
}

static void put_ranges(wire_writer_t *body, sched_ranges_t *ranges)
{
    body->failed |= ranges->failed;
    wire_put_u32(body, ranges->count);
    for (size_t i = 0; i < ranges->count; i++) {
        wire_put_u64(body, ranges->each[i].lo);
        wire_put_u64(body, ranges->each[i].hi);
    }
    sched_ranges_clear(ranges);
}

static bool polls(node_t *node)
{
    EACH_TASK (task, node)
        if (task->slot.shared->polls)
            return true;
    return false;
}

static void report(node_t *node, bool asks, uint32_t idle)
{
    loop_t *loop = &node->loop;
    const wire_call_t *call = &node->work.call;
    bool has_values = call->flags & WIRE_REPEATABLE && loop->done.items > 0;
    wire_writer_t body = {.failed = loop->unstarted.failed};
    wire_put_u64(&body, loop->leases_seen);
    wire_put_u8(&body, asks);
    wire_put_u8(&body, polls(node));
    wire_put_u32(&body, idle);
    wire_put_double(&body, loop->busy_s);
    wire_put_u8(&body, busy_take_share(node));
    put_ranges(&body, &loop->done);
    put_ranges(&body, &loop->back);
    if (has_values) {
        wire_put_raw(&body, node->work.values, wire_reductions_bytes(&call->reductions));
        wire_reductions_reset(&call->reductions, node->work.values);
    }
    node_send(node, WIRE_PROGRESS, &body);
    // Only now: if the bound outlived its packet, the packet would run again and prune its own answer.
    results_tell_bound(node);
    loop->busy_s = 0;
    loop->reported_s = clock_now_s();
    loop->must_report = false;
    loop->told_idle = asks ? idle : loop->told_idle;
}

// Needs the lock. A packet counts only once its results have been read, so this may have to wait for them.
static void harvest(task_t *task)
{
    node_t *node = task->node;
    part_t *part = &task->part;
    const slot_tally_t *tally = slot_tally(&task->slot);
    uint64_t packets = tally->packets - part->seen.packets, items = 0;
    if (packets == 0 || packets > part->dealt_count || tally->frames > part->frames)
        return;
    for (uint64_t i = 0; i < packets; i++) {
        sched_ranges_add(&node->loop.done, part->dealt[i]);
        items += part->dealt[i].hi - part->dealt[i].lo;
    }
    part->dealt_count -= packets;
    memmove(part->dealt, part->dealt + packets, part->dealt_count * sizeof *part->dealt);
    part->items = MEMORY * part->items + items;
    part->busy_s = MEMORY * part->busy_s + (tally->busy_s - part->seen.busy_s);
    node->loop.busy_s += tally->busy_s - part->seen.busy_s;
    part->seen.packets = tally->packets;
    part->seen.busy_s = tally->busy_s;
    if (node->work.call.flags & WIRE_REPEATABLE) {
        work_take_values(task);
        bool has_results = results_release(task, tally->frames);
        node->loop.must_report |= has_results && clock_now_s() >= node->loop.reported_s + loop_values_s(node);
    }
}

void loop_collect(task_t *task, sched_ranges_t *into)
{
    if (task->part.dealt_count == 0 || !work_lock(task))
        return;
    harvest(task);
    for (uint32_t left = task->slot.shared->count; into && left > 0 && task->part.dealt_count > 0; left--)
        sched_ranges_add(into, task->part.dealt[--task->part.dealt_count]);
    if (into)
        slot_clear(&task->slot);
    work_unlock(task);
}

void loop_tend(node_t *node, task_t *task)
{
    loop_t *loop = &node->loop;
    if (task)
        loop_collect(task, NULL);
    bool asks = !node->work.over && !node->rest.is_on && deal_to_all(node);
    uint32_t idle = tasks_count_idle(node);
    bool has_news = loop->done.items > 0 || loop->told_idle < idle;
    if (loop->must_report || loop->back.items > 0 || (asks && has_news))
        report(node, asks, idle);
    double left_s = loop->expires_s - clock_now_s();
    if (idle < node->alive || loop->unstarted.items > 0)
        work_tend_after(node, left_s > 0 ? fmin(left_s + TIMER_SLACK_S, lease_s(node)) : lease_s(node));
}

// Nothing may queue for long behind a long item, or on a node that has slowed down.
void loop_tick(node_t *node)
{
    loop_t *loop = &node->loop;
    bool expired = node->rest.is_on || clock_now_s() >= loop->expires_s;
    EACH_TASK (task, node)
        loop_collect(task, expired ? &loop->back : NULL);
    while (expired && loop->unstarted.items > 0)
        sched_ranges_add(&loop->back, sched_ranges_take(&loop->unstarted, UINT64_MAX));
    // The root takes a node that says nothing for frozen, and copies its items if it may.
    bool has_news = loop->done.items > 0 || (node->work.call.flags & WIRE_REPEATABLE && !node->work.over);
    loop->must_report |= has_news && clock_now_s() + TIMER_SLACK_S >= loop->reported_s + lease_s(node);
    if (loop->back.items > 0)
        report(node, tasks_count_idle(node) > 0, tasks_count_idle(node));
    work_tend(node, NULL);
}

bool loop_lease(node_t *node, wire_reader_t *body)
{
    loop_t *loop = &node->loop;
    sched_range_t lease;
    lease.lo = wire_get_u64(body);
    lease.hi = wire_get_u64(body);
    double keep_s = wire_get_double(body);
    loop->ends_s = clock_now_s() + wire_get_double(body);
    if (!node->work.open || node->work.call.kind != WIRE_CALL_LOOP || lease.hi <= lease.lo)
        return false;
    loop->leases_seen++;
    loop->expires_s = clock_now_s() + keep_s;
    loop->told_idle = -1;
    sched_ranges_add(&loop->unstarted, lease);
    work_tend(node, NULL);
    return true;
}

void loop_report_apart(task_t *task)
{
    node_t *node = task->node;
    if (node->work.call.kind != WIRE_CALL_LOOP)
        return;
    if (node->loop.done.items > 0)
        report(node, false, 0);
    loop_collect(task, NULL);
    if (node->loop.done.items > 0)
        report(node, false, 0);
}

void loop_account(node_t *node)
{
    EACH_TASK (task, node)
        loop_collect(task, NULL);
    if (node->loop.done.items > 0)
        report(node, false, 0);
}

bool loop_revoke(task_t *task)
{
    part_t *part = &task->part;
    harvest(task);
    if (slot_tally(&task->slot)->packets != part->seen.packets || !slot_revoke(&task->slot, NULL))
        return false;
    slot_clear(&task->slot);
    while (part->dealt_count > 0)
        sched_ranges_add(&task->node->loop.back, part->dealt[--part->dealt_count]);
    return true;
}

// All that it has not committed goes back to the root, which watches for items that kill task after task.
void loop_inherit(task_t *task, sched_range_t *in_hand)
{
    part_t *part = &task->part;
    harvest(task);
    wire_writer_t list = {0};
    if (slot_salvage(&task->slot, &list) && part->dealt_count > 0)
        *in_hand = part->dealt[0];
    wire_writer_free(&list);
    while (part->dealt_count > 0)
        sched_ranges_add(&task->node->loop.back, part->dealt[--part->dealt_count]);
}
