// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/loop/hands.h"

#include <string.h>

static const double PACKET_S_PER_VALUE_BYTE = 3e-8;
// What is left of a task's earlier measurements after each new one.
static const double MEMORY = 0.7;

double hands_values_s(const hands_t *hands)
{
    const wire_call_t *call = &team_work(hands->team)->call;
    return call->flags & WIRE_REPEATABLE ? PACKET_S_PER_VALUE_BYTE * wire_reductions_bytes(&call->reductions)
                                         : 0;
}

// Needs the lock. A packet counts only once its results have been read, so this may have to wait for them.
static void harvest(hands_t *hands, const task_t *task)
{
    hand_t *hand = &hands->each[task->id];
    const deque_tally_t *tally = deque_tally(task->deque);
    uint64_t packets = tally->packets - hand->seen_packets, items = 0;
    if (packets == 0 || packets > hand->count || tally->frames > task->frames)
        return;
    for (uint64_t i = 0; i < packets; i++) {
        sched_ranges_add(&hands->done, hand->dealt[i]);
        items += hand->dealt[i].hi - hand->dealt[i].lo;
    }
    hand->count -= packets;
    memmove(hand->dealt, hand->dealt + packets, hand->count * sizeof *hand->dealt);
    hand->items = MEMORY * hand->items + items;
    hand->busy_s = MEMORY * hand->busy_s + (tally->busy_s - hand->seen_busy_s);
    hands->busy_s += tally->busy_s - hand->seen_busy_s;
    hand->seen_packets = tally->packets;
    hand->seen_busy_s = tally->busy_s;
    if (team_work(hands->team)->call.flags & WIRE_REPEATABLE) {
        team_take_values(hands->team, task);
        hands->has_results |= team_release_results(hands->team, task, tally->frames);
    }
}

static void take_back(hand_t *hand, uint32_t packets, sched_ranges_t *into)
{
    for (; packets > 0 && hand->count > 0; packets--)
        sched_ranges_add(into, hand->dealt[--hand->count]);
}

void hands_collect(hands_t *hands, const task_t *task, sched_ranges_t *into)
{
    hand_t *hand = &hands->each[task->id];
    if (hand->count == 0 || !team_lock(hands->team, task))
        return;
    harvest(hands, task);
    if (into) {
        take_back(hand, task->deque->shared->count, into);
        deque_clear(task->deque);
    }
    deque_unlock(task->deque);
}

bool hands_revoke(hands_t *hands, const task_t *task, sched_ranges_t *into)
{
    hand_t *hand = &hands->each[task->id];
    harvest(hands, task);
    if (deque_tally(task->deque)->packets != hand->seen_packets || !deque_revoke(task->deque, NULL))
        return false;
    deque_clear(task->deque);
    take_back(hand, HAND_PACKETS, into);
    return true;
}

sched_range_t hands_inherit(hands_t *hands, const task_t *task, sched_ranges_t *into)
{
    hand_t *hand = &hands->each[task->id];
    harvest(hands, task);
    wire_writer_t list = {0};
    sched_range_t in_hand =
        deque_salvage(task->deque, &list) && hand->count > 0 ? hand->dealt[0] : (sched_range_t){0};
    wire_writer_free(&list);
    take_back(hand, HAND_PACKETS, into);
    return in_hand;
}
