// SPDX-License-Identifier: GPL-2.0-or-later
// Cuts the node's leases into packets, by each task's own rate: one may drive a GPU, and the next a core.
#include <math.h>

#include "broker/node/node.h"
#include "common/clock.h"

// A packet is at most what a killed task loses, and at least long enough to hide its own cost.
static const double LONGEST_PACKET_S = 0.05, SHORTEST_PACKET_S = 0.001;
// A packet cannot be taken back, and past items say little of the next: the edge of an image is far cheaper
// than its middle. So an equal share of the loop is at least this many packets, whatever the rate.
static const double PACKETS_PER_RANK = 64;
// A task gets this much work at a time, and rings when it starts on the last of it.
static const double HAND_S = 0.1;
// Tasks that are alike can seem to differ by this much, after a run of unequal items.
static const double FAR_FASTER = 3;

// The tasks that can take packets.
typedef struct {
    double rate; // of those that have been measured
    uint32_t unmeasured;
    double top_rate;
    double finish_s;   // by then they should be through with the whole loop
    double kept_items; // the largest packet that one of them insists on
} crew_t;

// Items a second; 0 until it has been measured.
static double rate_of(const task_t *task)
{
    return task->part.items / fmax(task->part.busy_s, 1e-7);
}

static double least_of(const task_t *task)
{
    return task->node->work.call.flags & WIRE_SINGLE ? 1 : fmax(1, task->slot.shared->least_items);
}

static bool can_take(const task_t *task)
{
    return !task->entered && !task->part.is_revoked;
}

// The end game: a slow task gets nothing that all would have to wait for.
static bool should_take(const crew_t *crew, const task_t *task)
{
    double rate = rate_of(task);
    return can_take(task) &&
           (rate == 0 || FAR_FASTER * rate > crew->top_rate || least_of(task) / rate <= crew->finish_s);
}

static crew_t muster(node_t *node)
{
    crew_t crew = {0};
    const task_t *fastest = NULL;
    EACH_TASK (task, node) {
        if (!can_take(task))
            continue;
        crew.rate += rate_of(task);
        crew.unmeasured += rate_of(task) == 0;
        fastest = !fastest || rate_of(task) > rate_of(fastest) ? task : fastest;
    }
    if (fastest && crew.rate > 0) {
        crew.top_rate = rate_of(fastest);
        // A packet that has run for long is likely to run on for long.
        double now_s = clock_now_s();
        double stuck_s = fastest->part.state == TASK_BUSY ? now_s - fastest->slot.shared->began_s : 0;
        crew.finish_s = fmax(0, node->loop.ends_s - now_s) + node->loop.unstarted.items / crew.rate +
                        fmax(stuck_s, least_of(fastest) / crew.top_rate);
    }
    EACH_TASK (task, node)
        if (least_of(task) > 1 && should_take(&crew, task))
            crew.kept_items = fmax(crew.kept_items, least_of(task));
    return crew;
}

// How long the node needs for what it has not started, if the unmeasured tasks are like this one.
static double unstarted_s(const crew_t *crew, const task_t *task)
{
    return task->node->loop.unstarted.items / (crew->rate + crew->unmeasured * rate_of(task));
}

// After factoring: the task's share, by rate, of half of what is left here.
static double wanted_items(const crew_t *crew, const task_t *task)
{
    const node_t *node = task->node;
    const wire_call_t *call = &node->work.call;
    double rate = rate_of(task), values_s = loop_values_s(node);
    if (call->flags & WIRE_SINGLE)
        return 1;
    double most = ((double)call->second - (double)call->first) / PACKETS_PER_RANK / node->options->step.ranks;
    if (rate == 0)
        return fmin(node->loop.unstarted.items / 2.0 / node->alive, fmin(most, 64));
    double items =
        rate * fmax(SHORTEST_PACKET_S + values_s, fmin(unstarted_s(crew, task) / 2, LONGEST_PACKET_S));
    return fmin(fmin(items, fmax(most, rate * values_s)), 16 * task->part.items + 16);
}

// A packet is a row of items, so no task may leave a rest that is too short for another. 0 means none.
static uint64_t packet_items(const crew_t *crew, const task_t *task)
{
    sched_range_t row = task->node->loop.unstarted.each[0];
    double length = row.hi - row.lo, least = least_of(task),
           items = floor(fmax(least, wanted_items(crew, task)));
    if (length - items >= crew->kept_items || crew->kept_items == 0)
        return fmin(items, 0x1p63);
    if (least >= crew->kept_items)
        return UINT64_MAX;
    if (length < crew->kept_items)
        return length - items < least ? UINT64_MAX : (uint64_t)items;
    return length - crew->kept_items >= least ? length - crew->kept_items : 0;
}

// Gives packets to a task that has none waiting. One whose items are long gets none ahead, since another
// task may come free first.
static void deal(const crew_t *crew, task_t *task, bool one_only)
{
    part_t *part = &task->part;
    sched_ranges_t *unstarted = &task->node->loop.unstarted;
    bool waits = part->state == TASK_NEEDS_PACKET;
    if (task->slot.shared->count > 0 || !unstarted->items || !should_take(crew, task) ||
        !(waits || rate_of(task) * HAND_S >= least_of(task)) || !work_lock(task))
        return;
    uint32_t first = part->dealt_count;
    double room = one_only || rate_of(task) == 0 ? 0 : rate_of(task) * fmin(HAND_S, unstarted_s(crew, task));
    for (uint64_t items = 0, next; part->dealt_count < MAX_DEALT && unstarted->items &&
                                   (items == 0 || items < room) && (next = packet_items(crew, task));) {
        sched_range_t range = part->dealt[part->dealt_count++] = sched_ranges_take(unstarted, next);
        items += range.hi - range.lo;
    }
    // The slot gives the newest first.
    wire_writer_t list = {0};
    for (uint32_t i = part->dealt_count; i-- > first;)
        slot_list_put(&list, &(slot_packet_t){.data = &part->dealt[i], .size = sizeof part->dealt[i]});
    if (list.failed || !slot_add(&task->slot, list.data, list.size))
        broker_need(NULL);
    work_unlock(task);
    wire_writer_free(&list);
}

bool deal_to_all(node_t *node)
{
    sched_ranges_t *unstarted = &node->loop.unstarted;
    crew_t crew = muster(node);
    uint32_t idle = 0;
    EACH_TASK (task, node)
        idle += task_is_idle(task) && should_take(&crew, task);
    if (idle > unstarted->items)
        EACH_TASK (task, node)
            if (task->part.state == TASK_BUSY && task->slot.shared->count > 0 && least_of(task) == 1)
                loop_collect(task, unstarted);
    // Harvests change the rates.
    crew = muster(node);
    EACH_TASK (task, node)
        if (task_is_idle(task))
            deal(&crew, task, idle > 1);
    EACH_TASK (task, node) {
        if (task->part.state == TASK_BUSY)
            deal(&crew, task, false);
        else if (task->slot.shared->count > 0)
            work_wake(task);
    }
    return unstarted->items <= crew.kept_items;
}
