// SPDX-License-Identifier: GPL-2.0-or-later
// Once nothing is free, an idle node may run items that another holds.
#include <math.h>

#include "sched/state.h"

// Periods of sched_lease_s without a word.
#define SILENT_LEASES 4
// A holder is overdue after this many times as long as it, or the idle node, should need.
#define OVERDUE 3

// How many seconds a copy on this node may be expected to save; 0 or less if none is to be made.
static double gain_s(const sched_t *sched, const node_t *holder, const node_t *node, double now_s)
{
    double lease_s = sched_lease_s(sched->count), spent_s = now_s - holder->since_s;
    if (now_s - holder->heard_s > SILENT_LEASES * lease_s)
        return INFINITY;
    if (sched->copies != SCHED_COPY_SLOW)
        return 0;
    if (holder->slots == 0)
        return INFINITY;
    double item_s = rates_item_s(sched, holder), own_s = rates_item_s(sched, node),
           spread = rates_spread(sched);
    double rounds = ceil((double)holder->held.items / holder->slots);
    if (spent_s > lease_s + OVERDUE * (rounds + spread) * fmax(item_s, own_s))
        return spent_s;
    // Where items are unequal, one that has run for long is likely to run on for long, on either node.
    double left_s = fmax(rounds * item_s - spent_s, fmin(1, spread) * spent_s);
    return left_s - FASTER * (spent_s + left_s) * own_s / item_s;
}

// Up to `most` items that the holder was the last to get and the node does not hold, and their copies so far.
static bool find_items(const node_t *holder, const node_t *node, double most, sched_range_t *items, int *copy)
{
    for (*copy = 0; *copy < MAX_COPIES; ++*copy) {
        if (holder->copyable[*copy].count == 0)
            continue;
        *items = holder->copyable[*copy].each[0];
        if (items->hi - items->lo > most)
            items->hi = items->lo + (int64_t)most;
        sched_range_t own = sched_ranges_overlap(&node->held, *items);
        if (own.lo == own.hi)
            return true;
    }
    return false;
}

static void note_rival(sched_t *sched, size_t index, size_t rival)
{
    sched_range_t number = {rival, rival + 1};
    if (!sched_ranges_hold(&sched->nodes[index].rivals, number))
        sched_add(sched, &sched->nodes[index].rivals, number);
}

static void join_race(sched_t *sched, size_t index, size_t other, sched_range_t items)
{
    sched_range_t shared = sched_ranges_overlap(&sched->nodes[other].held, items);
    if (shared.lo == shared.hi)
        return;
    note_rival(sched, index, other);
    note_rival(sched, other, index);
}

bool copies_lease(sched_t *sched, size_t index, double most, double now_s, sched_range_t *items)
{
    const node_t *node = &sched->nodes[index];
    const sched_queue_t *holders = &sched->holders;
    size_t best = 0, first = sched->next_holder;
    double best_s = 0;
    int copy;
    for (size_t i = 0; i < holders->count && i < SAMPLE_NODES; i++) {
        size_t other = holders->each[sched->next_holder = (first + 1 + i) % holders->count].node;
        double saved_s = gain_s(sched, &sched->nodes[other], node, now_s);
        if (saved_s > best_s && find_items(&sched->nodes[other], node, most, items, &copy)) {
            best = other;
            best_s = saved_s;
        }
    }
    node_t *holder = &sched->nodes[best];
    if (best_s == 0 || !find_items(holder, node, most, items, &copy))
        return false;
    for (size_t rival = 0; sched_ranges_next(&holder->rivals, &rival); rival++)
        join_race(sched, index, rival, *items);
    join_race(sched, index, best, *items);
    sched_remove(sched, &holder->copyable[copy], *items);
    sched_grant(sched, index, *items, copy + 1);
    // The next idle node may find more among the same holders.
    sched->next_holder = first;
    return true;
}
