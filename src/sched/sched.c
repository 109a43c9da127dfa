// SPDX-License-Identifier: GPL-2.0-or-later
// The account. An item is free, done, or held by a node and its rivals; the first of them to commit it takes
// it from all.
#include <math.h>
#include <stdlib.h>

#include "sched/state.h"

static const sched_range_t ALL = {INT64_MIN, INT64_MAX};

sched_t *sched_create(const sched_node_t *nodes, size_t count)
{
    sched_t *sched = calloc(1, sizeof *sched + count * sizeof(node_t));
    if (!sched || !sched_queue_init(&sched->askers, count) || !sched_queue_init(&sched->holders, count)) {
        sched_destroy(sched);
        return NULL;
    }
    sched->count = count;
    bool known = true;
    for (size_t i = 0; i < count; i++)
        known &= isfinite(nodes[i].speed) && nodes[i].speed > 0;
    for (size_t i = 0; i < count; i++)
        sched->nodes[i] = (node_t){.slots = nodes[i].slots, .speed = known ? nodes[i].speed : 1};
    return sched;
}

static void forget_items(sched_t *sched)
{
    sched_ranges_free(&sched->free);
    for (size_t i = 0; i < sched->count; i++) {
        node_t *node = &sched->nodes[i];
        sched_ranges_free(&node->held);
        sched_ranges_free(&node->rivals);
        for (int copy = 0; copy < MAX_COPIES; copy++)
            sched_ranges_free(&node->copyable[copy]);
        sched_queue_drop(&sched->holders, i);
    }
}

void sched_destroy(sched_t *sched)
{
    if (!sched)
        return;
    forget_items(sched);
    sched_queue_free(&sched->askers);
    sched_queue_free(&sched->holders);
    free(sched);
}

bool sched_failed(const sched_t *sched)
{
    return sched->failed;
}

uint64_t sched_undone(const sched_t *sched)
{
    return sched->undone;
}

uint64_t sched_free(const sched_t *sched)
{
    return sched->free.items;
}

double sched_left_s(const sched_t *sched)
{
    return sched->free.items ? sched->free.items / rates_total(sched) : 0;
}

void sched_add(sched_t *sched, sched_ranges_t *ranges, sched_range_t range)
{
    sched_ranges_add(ranges, range);
    sched->failed |= ranges->failed;
}

void sched_remove(sched_t *sched, sched_ranges_t *ranges, sched_range_t range)
{
    sched_ranges_remove(ranges, range);
    sched->failed |= ranges->failed;
}

void sched_begin(sched_t *sched, sched_range_t items)
{
    forget_items(sched);
    rates_begin(sched);
    sched_add(sched, &sched->free, items);
    sched->undone = sched->free.items;
    sched->copies = SCHED_COPY_NONE;
    for (size_t i = 0; i < sched->count; i++) {
        sched->nodes[i].behind = false;
        sched->nodes[i].least_items = 0;
        sched_ask(sched, i, sched->nodes[i].slots);
    }
}

void sched_allow_copies(sched_t *sched, sched_copies_t copies)
{
    sched->copies = copies > sched->copies ? copies : sched->copies;
}

void sched_grant(sched_t *sched, size_t index, sched_range_t items, int copy)
{
    node_t *node = &sched->nodes[index];
    sched_add(sched, &node->held, items);
    if (copy == MAX_COPIES)
        return;
    sched_add(sched, &node->copyable[copy], items);
    sched_queue_put(&sched->holders, index, 0);
}

static void release(sched_t *sched, size_t index, sched_range_t items)
{
    node_t *node = &sched->nodes[index];
    sched_remove(sched, &node->held, items);
    for (int copy = 0; copy < MAX_COPIES; copy++)
        sched_remove(sched, &node->copyable[copy], items);
    if (node->held.items == 0)
        sched_queue_drop(&sched->holders, index);
}

bool sched_commit(sched_t *sched, size_t index, const sched_ranges_t *done, double busy_s, double now_s)
{
    node_t *node = &sched->nodes[index];
    bool timed = isfinite(busy_s) && busy_s >= 0, holds = timed;
    node->heard_s = now_s;
    if (done->items == 0)
        return holds;
    // A loser's time says as much about its speed as a winner's, unless the loop's end has cut it short. A
    // resting node's says nothing.
    if (timed && sched->undone > 0 && node->slots > 0)
        rates_measure(sched, node, (measure_t){done->items, busy_s});
    for (size_t i = 0; i < done->count; i++)
        holds &= sched_ranges_hold(&node->held, done->each[i]);
    for (size_t i = 0; i < done->count && !holds; i++)
        sched_take_back(sched, index, done->each[i]);
    for (size_t i = 0; i < done->count && holds; i++) {
        release(sched, index, done->each[i]);
        for (size_t rival = 0; sched_ranges_next(&node->rivals, &rival); rival++)
            release(sched, rival, done->each[i]);
    }
    sched->undone -= holds ? done->items : 0;
    node->since_s = now_s;
    node->behind = false;
    return holds;
}

// Frees the front of these items, or leaves it to the rivals that hold it too. Returns where it ends.
static int64_t give_up_front(sched_t *sched, size_t index, sched_range_t items)
{
    const node_t *node = &sched->nodes[index];
    size_t heir = 0, heirs = 0;
    for (size_t rival = 0; sched_ranges_next(&node->rivals, &rival); rival++) {
        sched_range_t shared = sched_ranges_overlap(&sched->nodes[rival].held, items);
        if (shared.lo == shared.hi)
            continue;
        heirs += shared.lo == items.lo;
        heir = shared.lo == items.lo ? rival : heir;
        items.hi = shared.lo == items.lo ? shared.hi : shared.lo;
    }
    release(sched, index, items);
    if (heirs == 0) {
        sched_add(sched, &sched->free, items);
    } else if (heirs == 1) {
        release(sched, heir, items);
        sched_grant(sched, heir, items, 0);
    }
    return items.hi;
}

void sched_take_back(sched_t *sched, size_t index, sched_range_t range)
{
    node_t *node = &sched->nodes[index];
    for (sched_range_t part; part = sched_ranges_overlap(&node->held, range), part.lo < part.hi;) {
        range.lo = give_up_front(sched, index, part);
        node->behind = true;
    }
}

void sched_rest(sched_t *sched, size_t index)
{
    rates_set_slots(sched, &sched->nodes[index], 0);
    sched->nodes[index].idle = 0;
    sched_queue_drop(&sched->askers, index);
}

void sched_set_slots(sched_t *sched, size_t index, uint32_t slots)
{
    node_t *node = &sched->nodes[index];
    if (slots == 0) {
        sched_rest(sched, index);
        sched_take_back(sched, index, ALL);
        return;
    }
    rates_set_slots(sched, node, slots);
    node->idle = node->idle < slots ? node->idle : slots;
}

void sched_set_least(sched_t *sched, size_t index, double items)
{
    sched->nodes[index].least_items = items;
}

void sched_extend(sched_t *sched, sched_range_t items)
{
    sched_add(sched, &sched->free, items);
    sched->undone += items.hi - items.lo;
}

void sched_withdraw(sched_t *sched)
{
    sched_ranges_take(&sched->free, 1);
    sched->undone--;
}

void sched_set_speed(sched_t *sched, size_t index, double speed)
{
    node_t *node = &sched->nodes[index];
    uint32_t slots = node->slots;
    rates_set_slots(sched, node, 0);
    node->speed = speed;
    rates_set_slots(sched, node, slots);
    if (sched->askers.places[index])
        sched_ask(sched, index, node->idle);
}
