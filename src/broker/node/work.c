// SPDX-License-Identifier: GPL-2.0-or-later
// The course of a loop or pool on one node.
#include <math.h>
#include <stdlib.h>

#include "broker/node/node.h"
#include "common/clock.h"

// A task holds its lock for well under a microsecond, unless it has been preempted.
enum {
    LOCK_TRIES = 200
};
static const double LOCK_RETRY_S = 0.001;

static bool is_loop(const node_t *node)
{
    return node->work.call.kind == WIRE_CALL_LOOP;
}

static void on_timer(int fd, short what, void *owner)
{
    node_t *node = owner;
    if (is_loop(node) && node->alive > 0)
        loop_tick(node);
    else
        work_tend(node, NULL);
}

void work_begin(node_t *node)
{
    work_t *work = &node->work;
    const wire_reductions_t *reductions = &node->call.reductions;
    *work = (work_t){.open = true,
                     .number = work->number + 1,
                     .call = node->call,
                     .bound = INFINITY,
                     .told_bound = INFINITY};
    work->timer = broker_need(evtimer_new(node->base, on_timer, node));
    work->values = broker_need(calloc(1, wire_reductions_bytes(reductions) + 1));
    wire_reductions_reset(reductions, work->values);
    EACH_TASK (task, node) {
        evbuffer_drain(task->held, SIZE_MAX);
        task->part = (part_t){.busy_since_s = clock_now_s()};
        if (!slot_refresh(&task->slot) || !slot_reset(&task->slot, reductions))
            broker_need(NULL);
        task->slot.shared->rest = node->rest.is_on;
        task->slot.shared->room_bytes = caps_backlog_bytes(&node->options->step);
    }
    node->rest.patience_s = INFINITY;
    busy_begin(node);
    (is_loop(node) ? loop_begin : pool_begin)(node);
}

void work_close(node_t *node)
{
    if (!node->work.open)
        return;
    node->work.open = false;
    event_free(node->work.timer);
    free(node->work.values);
}

void work_tend(node_t *node, task_t *task)
{
    if (node->work.open && node->alive > 0 && node->work.call.kind != WIRE_CALL_DISPATCH)
        (is_loop(node) ? loop_tend : pool_tend)(node, task);
}

// Never puts off a look that is due sooner.
void work_tend_after(node_t *node, double delay_s)
{
    if (!evtimer_pending(node->work.timer, NULL) || clock_now_s() + delay_s < node->work.due_s) {
        node->work.due_s = clock_now_s() + delay_s;
        broker_after(node->work.timer, delay_s);
    }
}

bool work_lock(task_t *task)
{
    bool locked = !task->link;
    for (int tries = 0; !locked && tries < LOCK_TRIES; tries++)
        locked = !task->slot.shared->lock && slot_try_lock(&task->slot);
    if (!locked)
        work_tend_after(task->node, LOCK_RETRY_S);
    else if (!slot_refresh(&task->slot))
        broker_need(NULL);
    return locked;
}

void work_unlock(task_t *task)
{
    slot_unlock(&task->slot);
}

void work_take_values(task_t *task)
{
    const work_t *work = &task->node->work;
    void *values = slot_values(&task->slot, slot_tally(&task->slot));
    wire_reductions_add(&work->call.reductions, work->values, values);
    wire_reductions_reset(&work->call.reductions, values);
}

// A loop's time is measured packet by packet; a pool's packets are too short for that.
static void stop_clock(task_t *task)
{
    if (task->part.state == TASK_BUSY)
        busy_change(task->node, -1);
    if (task->part.state == TASK_BUSY && task->node->work.call.kind == WIRE_CALL_POOL &&
        !task->node->work.over)
        task->node->work.busy_s += clock_now_s() - task->part.busy_since_s;
}

void work_wake(task_t *task)
{
    if (task->part.state != TASK_BUSY)
        busy_change(task->node, 1);
    task->part.state = TASK_BUSY;
    task->part.busy_since_s = clock_now_s();
    link_send_raw(task->link, WIRE_WAKE, &(uint8_t){task->node->work.over}, 1);
}

bool work_wait(task_t *task, wire_reader_t *body)
{
    node_t *node = task->node;
    if (!(node->work.open || task->is_late) || task->part.state != TASK_BUSY)
        return false;
    stop_clock(task);
    wire_wait_t wanted = wire_get_u8(body);
    if (wanted == WIRE_WAIT_AFTER_DROP || wanted == WIRE_WAIT_FOR_END) {
        task->part.abstains = wanted == WIRE_WAIT_FOR_END;
        results_drop(task);
        task->part.is_revoked = task->slot.shared->is_revoked = false;
    }
    task->part.state = wanted == WIRE_WAIT_FOR_ROOM ? TASK_NEEDS_ROOM : TASK_NEEDS_PACKET;
    if (wanted == WIRE_WAIT_FOR_REPORT && node->work.open)
        loop_report_apart(task);
    if (node->work.over || wanted == WIRE_WAIT_FOR_REPORT)
        work_wake(task);
    else
        work_tend(node, task);
    return true;
}

void work_stop(node_t *node)
{
    if (!node->work.open || node->work.over)
        return;
    EACH_TASK (task, node)
        stop_clock(task);
    busy_count(node);
    node->work.over = true;
    EACH_TASK (task, node) {
        task->slot.shared->stop = true;
        if (task->part.state != TASK_BUSY)
            work_wake(task);
        else
            link_send_raw(task->link, WIRE_RING, NULL, 0);
    }
}

void work_account(node_t *node)
{
    work_t *work = &node->work;
    if (is_loop(node))
        loop_account(node);
    EACH_TASK (task, node) {
        if (!slot_refresh(&task->slot))
            broker_need(NULL);
        if (!is_loop(node))
            pool_account(task);
        results_release(task, slot_tally(&task->slot)->frames);
        work_take_values(task);
    }
    results_tell_bound(node);
    wire_writer_t body = {0};
    wire_put_u64(&body, work->packets);
    wire_put_double(&body, work->busy_s);
    wire_put_u8(&body, busy_take_share(node));
    wire_put_raw(&body, work->values, wire_reductions_bytes(&work->call.reductions));
    node_send(node, WIRE_TALLY, &body);
    work->packets = 0;
    work->busy_s = 0;
    wire_reductions_reset(&work->call.reductions, work->values);
}

void work_inherit(task_t *task, sched_range_t *in_hand)
{
    if (task->part.state == TASK_BUSY && !task->part.is_revoked && !task->node->work.over)
        busy_waste(task);
    stop_clock(task);
    work_lock(task);
    if (is_loop(task->node))
        loop_inherit(task, in_hand);
    else
        pool_inherit(task);
    work_take_values(task);
}
