// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/loop/deal.h"

#include <math.h>

#include "common/clock.h"
#include "overlay/need.h"

// A packet is at most what a killed task loses, and at least long enough to hide its own cost.
static const double LONGEST_PACKET_S = 0.05, SHORTEST_PACKET_S = 0.001;
// A packet cannot be taken back, and past items say little of the next: the edge of an image is far cheaper
// than its middle. So an equal share of the loop is at least this many packets, whatever the rate.
static const double PACKETS_PER_RANK = 64;
// A task gets this much work at a time, and rings when it starts on the last of it.
static const double HAND_S = 0.1;
// Tasks that are alike can seem to differ by this much, after a run of unequal items.
static const double FAR_FASTER = 3;

// One round of dealing, and the tasks that can take packets in it.
typedef struct {
    hands_t *hands;
    stock_t *stock;
    const team_work_t *work;
    double rate; // of those that have been measured
    uint32_t unmeasured;
    double top_rate;
    double finish_s;   // by then they should be through with the whole loop
    double kept_items; // the largest packet that one of them insists on
} round_t;

// Items a second; 0 until it has been measured.
static double rate_of(const round_t *round, const task_t *task)
{
    const hand_t *hand = &round->hands->each[task->id];
    return hand->items / fmax(hand->busy_s, 1e-7);
}

static double least_of(const round_t *round, const task_t *task)
{
    return round->work->call.flags & WIRE_SINGLE ? 1 : fmax(1, task->deque->shared->least_items);
}

static bool can_take(const task_t *task)
{
    return !task->is_entered && !task->is_revoked;
}

// The end game: a slow task gets nothing that all would have to wait for.
static bool should_take(const round_t *round, const task_t *task)
{
    double rate = rate_of(round, task);
    return can_take(task) && (rate == 0 || FAR_FASTER * rate > round->top_rate ||
                              least_of(round, task) / rate <= round->finish_s);
}

static round_t begin_round(hands_t *hands, stock_t *stock)
{
    round_t round = {.hands = hands, .stock = stock, .work = team_work(hands->team)};
    const task_t *fastest = NULL;
    EACH_TASK (task, hands->team) {
        if (!can_take(task))
            continue;
        round.rate += rate_of(&round, task);
        round.unmeasured += rate_of(&round, task) == 0;
        if (!fastest || rate_of(&round, task) > rate_of(&round, fastest))
            fastest = task;
    }
    if (fastest && round.rate > 0) {
        round.top_rate = rate_of(&round, fastest);
        // A packet that has run for long is likely to run on for long.
        double now_s = clock_now_s();
        double stuck_s = fastest->state == TASK_BUSY ? now_s - fastest->deque->shared->began_s : 0;
        round.finish_s = fmax(0, stock->ends_s - now_s) + stock->unstarted.items / round.rate +
                         fmax(stuck_s, least_of(&round, fastest) / round.top_rate);
    }
    EACH_TASK (task, hands->team)
        if (least_of(&round, task) > 1 && should_take(&round, task))
            round.kept_items = fmax(round.kept_items, least_of(&round, task));
    return round;
}

// How long the node needs for what it has not started, if the unmeasured tasks are like this one.
static double unstarted_s(const round_t *round, const task_t *task)
{
    return round->stock->unstarted.items / (round->rate + round->unmeasured * rate_of(round, task));
}

// After factoring: the task's share, by rate, of half of what is left here.
static double wanted_items(const round_t *round, const task_t *task)
{
    const wire_call_t *call = &round->work->call;
    double rate = rate_of(round, task), values_s = hands_values_s(round->hands);
    if (call->flags & WIRE_SINGLE)
        return 1;
    double most = ((double)call->second - (double)call->first) / PACKETS_PER_RANK / round->stock->ranks;
    if (rate == 0)
        return fmin(round->stock->unstarted.items / 2.0 / round->work->alive, fmin(most, 64));
    double items =
        rate * fmax(SHORTEST_PACKET_S + values_s, fmin(unstarted_s(round, task) / 2, LONGEST_PACKET_S));
    return fmin(fmin(items, fmax(most, rate * values_s)), 16 * round->hands->each[task->id].items + 16);
}

// A packet is a row of items, so no task may leave a rest that is too short for another. 0 means none.
static uint64_t packet_items(const round_t *round, const task_t *task)
{
    sched_range_t row = round->stock->unstarted.each[0];
    double length = row.hi - row.lo, least = least_of(round, task),
           items = floor(fmax(least, wanted_items(round, task)));
    if (length - items >= round->kept_items || round->kept_items == 0)
        return fmin(items, 0x1p63);
    if (least >= round->kept_items)
        return UINT64_MAX;
    if (length < round->kept_items)
        return length - items < least ? UINT64_MAX : (uint64_t)items;
    return length - round->kept_items >= least ? length - round->kept_items : 0;
}

// Gives packets to a task that has none waiting. One whose items are long gets none ahead, since another
// task may come free first.
static void deal(const round_t *round, const task_t *task, bool one_only)
{
    hand_t *hand = &round->hands->each[task->id];
    sched_ranges_t *unstarted = &round->stock->unstarted;
    double rate = rate_of(round, task);
    bool waits = task->state == TASK_NEEDS_PACKET;
    if (task->deque->shared->count > 0 || !unstarted->items || !should_take(round, task) ||
        !(waits || rate * HAND_S >= least_of(round, task)) || !team_lock(round->hands->team, task))
        return;
    uint32_t first = hand->count;
    double room = one_only || rate == 0 ? 0 : rate * fmin(HAND_S, unstarted_s(round, task));
    for (uint64_t items = 0, next; hand->count < HAND_PACKETS && unstarted->items &&
                                   (items == 0 || items < room) && (next = packet_items(round, task));) {
        sched_range_t range = hand->dealt[hand->count++] = sched_ranges_take(unstarted, next);
        items += range.hi - range.lo;
    }
    // The deque gives the newest first.
    wire_writer_t list = {0};
    for (uint32_t i = hand->count; i-- > first;)
        deque_list_put(&list, &(deque_packet_t){.data = &hand->dealt[i], .size = sizeof hand->dealt[i]});
    need_room(!list.failed && deque_add(task->deque, list.data, list.size));
    deque_unlock(task->deque);
    wire_writer_free(&list);
}

bool deal_to_all(hands_t *hands, stock_t *stock)
{
    round_t round = begin_round(hands, stock);
    uint32_t idle = 0;
    EACH_TASK (task, hands->team)
        idle += task_is_idle(task) && should_take(&round, task);
    if (idle > stock->unstarted.items)
        EACH_TASK (task, hands->team)
            if (task->state == TASK_BUSY && task->deque->shared->count > 0 && least_of(&round, task) == 1)
                hands_collect(hands, task, &stock->unstarted);
    // Harvests change the rates.
    round = begin_round(hands, stock);
    EACH_TASK (task, hands->team)
        if (task_is_idle(task))
            deal(&round, task, idle > 1);
    EACH_TASK (task, hands->team) {
        if (task->state == TASK_BUSY)
            deal(&round, task, false);
        else if (task->deque->shared->count > 0)
            team_wake(hands->team, task);
    }
    return stock->unstarted.items <= round.kept_items;
}
