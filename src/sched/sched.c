// SPDX-License-Identifier: GPL-2.0-or-later
// After adaptive weighted factoring, with a cap on a lease's duration and an end game.
#include "sched/sched.h"

#include <math.h>
#include <stdlib.h>

// The benchmark counts as this many measured items, since one long item is no proof of a slow node.
#define PRIOR_ITEMS 2.0
// What is left of a node's earlier measurements after each new one.
#define MEMORY 0.9
// An item's time on the fastest node until one is measured. It only bounds the first wait of a slow node.
#define GUESS_S 0.1
// A node counts as faster only by this factor, so that noise keeps no node waiting for its like.
#define FASTER 1.25

typedef struct {
    uint32_t slots;
    double speed;         // the fastest node has 1
    double items, busy_s; // recent measurements
    double rate;          // its term of sched.rate
    sched_ranges_t held;
    uint64_t done;
    bool asks;
    uint32_t idle;
    double heard_s;        // when `held` was last true
    double passed_since_s; // NAN unless it is being passed over
} node_t;

struct sched {
    sched_ranges_t free;
    uint64_t undone, done;
    size_t cursor;
    double wake_s;
    double cost_s; // of the items done, at speed 1
    double rate;   // items a second of all nodes that have been measured
    double measured_power, power;
    size_t count;
    node_t nodes[];
};

double sched_lease_s(size_t nodes)
{
    return fmax(0.25, nodes / 10000.0);
}

sched_t *sched_create(const sched_node_t *nodes, size_t count)
{
    sched_t *sched = calloc(1, sizeof *sched + count * sizeof(node_t));
    if (!sched)
        return NULL;
    sched->count = count;
    bool known = true;
    for (size_t i = 0; i < count; i++)
        known &= isfinite(nodes[i].speed) && nodes[i].speed > 0;
    for (size_t i = 0; i < count; i++)
        sched->nodes[i] = (node_t){.slots = nodes[i].slots, .speed = known ? nodes[i].speed : 1};
    return sched;
}

void sched_destroy(sched_t *sched)
{
    for (size_t i = 0; sched && i < sched->count; i++)
        sched_ranges_free(&sched->nodes[i].held);
    if (sched)
        sched_ranges_free(&sched->free);
    free(sched);
}

bool sched_failed(const sched_t *sched)
{
    bool failed = sched->free.failed;
    for (size_t i = 0; i < sched->count; i++)
        failed |= sched->nodes[i].held.failed;
    return failed;
}

static double mean_cost_s(const sched_t *sched)
{
    return sched->done ? fmax(sched->cost_s / sched->done, 1e-12) : GUESS_S;
}

// The time that one slot needs for an item.
static double item_s(const sched_t *sched, const node_t *node)
{
    return (node->busy_s + PRIOR_ITEMS * mean_cost_s(sched) / node->speed) / (node->items + PRIOR_ITEMS);
}

static double total_rate(const sched_t *sched)
{
    return sched->rate + fmax(0, sched->power - sched->measured_power) / mean_cost_s(sched);
}

void sched_begin(sched_t *sched, sched_range_t items, bool repeatable)
{
    double fastest = 0;
    for (node_t *node = sched->nodes; node < sched->nodes + sched->count; node++) {
        if (node->busy_s > 0.1)
            node->speed = mean_cost_s(sched) / item_s(sched, node);
        fastest = fmax(fastest, node->speed);
    }
    sched->done = sched->cursor = 0;
    sched->cost_s = sched->rate = sched->measured_power = sched->power = 0;
    for (node_t *node = sched->nodes; node < sched->nodes + sched->count; node++) {
        sched_ranges_clear(&node->held);
        *node = (node_t){.slots = node->slots,
                         .speed = node->speed / fastest,
                         .held = node->held,
                         .asks = node->slots,
                         .idle = node->slots,
                         .passed_since_s = NAN};
        sched->power += node->speed * node->slots;
    }
    sched_ranges_clear(&sched->free);
    sched_ranges_add(&sched->free, items);
    sched->undone = sched->free.items;
}

static void update_rate(sched_t *sched, node_t *node)
{
    double rate = node->done ? node->slots / item_s(sched, node) : 0;
    sched->rate = fmax(rate, sched->rate + rate - node->rate);
    node->rate = rate;
}

bool sched_commit(sched_t *sched, size_t index, const sched_ranges_t *done, double busy_s, double now_s)
{
    node_t *node = &sched->nodes[index];
    bool holds = isfinite(busy_s) && busy_s >= 0;
    for (size_t i = 0; i < done->count; i++)
        holds &= sched_ranges_hold(&node->held, done->each[i]);
    for (size_t i = 0; i < done->count; i++) {
        if (holds)
            sched_ranges_remove(&node->held, done->each[i]);
        else
            sched_take_back(sched, index, done->each[i]);
    }
    if (!holds || done->items == 0)
        return holds;
    if (node->done == 0)
        sched->measured_power += node->speed * node->slots;
    node->done += done->items;
    node->heard_s = now_s;
    node->items = MEMORY * node->items + done->items;
    node->busy_s = MEMORY * node->busy_s + busy_s;
    sched->undone -= done->items;
    sched->done += done->items;
    sched->cost_s += busy_s * node->speed;
    update_rate(sched, node);
    return true;
}

void sched_take_back(sched_t *sched, size_t index, sched_range_t range)
{
    sched_ranges_t *held = &sched->nodes[index].held;
    for (const sched_range_t *part = held->each; held->count && part < held->each + held->count; part++)
        sched_ranges_add(&sched->free, (sched_range_t){part->lo > range.lo ? part->lo : range.lo,
                                                       part->hi < range.hi ? part->hi : range.hi});
    sched_ranges_remove(held, range);
}

void sched_set_slots(sched_t *sched, size_t index, uint32_t slots)
{
    node_t *node = &sched->nodes[index];
    double change = node->speed * ((double)slots - node->slots);
    sched->power += change;
    sched->measured_power += node->done ? change : 0;
    node->slots = slots;
    node->asks &= slots > 0;
    update_rate(sched, node);
    if (slots == 0)
        sched_take_back(sched, index, (sched_range_t){INT64_MIN, INT64_MAX});
}

// How many items faster nodes could start and finish within `own_s`; 0 while plenty are left.
static double others_finish_sooner(const sched_t *sched, double own_s, double now_s)
{
    if (sched->free.items > own_s * total_rate(sched))
        return 0;
    double items = 0;
    for (size_t i = 0; i < sched->count; i++) {
        const node_t *other = &sched->nodes[i];
        double each_s = item_s(sched, other);
        double free_in_s =
            other->held.items ? other->heard_s + other->held.items * each_s / other->slots - now_s : 0;
        bool overdue = free_in_s < -each_s;
        if (each_s * FASTER <= own_s && !overdue)
            items += other->slots * floor(fmax(0, own_s - fmax(0, free_in_s)) / each_s);
    }
    return items;
}

// How many items the node should start on at once, or queue if it is asking ahead; 0 if it should wait.
static double items_due(const sched_t *sched, node_t *node, uint32_t idle, double now_s)
{
    double own_s = item_s(sched, node);
    if (idle == 0) {
        bool near_end = sched->free.items < total_rate(sched) * 2 * own_s;
        return node->done > 0 && own_s <= sched_lease_s(sched->count) && !near_end;
    }
    double left = sched->free.items - others_finish_sooner(sched, own_s, now_s);
    if (left >= 1)
        return fmin(idle, left);
    if (isnan(node->passed_since_s))
        node->passed_since_s = now_s;
    return now_s - node->passed_since_s < own_s ? 0 : idle;
}

static double factoring_size(const sched_t *sched, const node_t *node)
{
    double rate = node->slots / item_s(sched, node);
    double share = sched->free.items * fmin(1, rate / total_rate(sched));
    // Growth is bounded by the items done, because the first few may be unlike the rest.
    return fmin(fmin(share / 2, rate * sched_lease_s(sched->count)), 4.0 * node->done);
}

static bool lease_to(sched_t *sched, node_t *node, double now_s, sched_range_t *lease)
{
    double due = items_due(sched, node, node->idle, now_s);
    node->asks = due == 0 && node->idle > 0;
    if (due == 0)
        return false;
    *lease = sched_ranges_take(&sched->free, fmax(due, factoring_size(sched, node)));
    if (node->held.items == 0)
        node->heard_s = now_s;
    sched_ranges_add(&node->held, *lease);
    node->passed_since_s = NAN;
    return true;
}

void sched_ask(sched_t *sched, size_t index, uint32_t idle)
{
    sched->nodes[index].asks = sched->nodes[index].slots > 0;
    sched->nodes[index].idle = idle;
}

bool sched_next_lease(sched_t *sched, double now_s, size_t *index, sched_range_t *lease)
{
    if (sched->cursor == 0)
        sched->wake_s = INFINITY;
    while (sched->cursor < sched->count && sched->free.items > 0) {
        node_t *node = &sched->nodes[ *index = sched->cursor++];
        if (node->asks && lease_to(sched, node, now_s, lease))
            return true;
        if (node->asks)
            sched->wake_s = now_s + 0.02;
    }
    sched->cursor = 0;
    return false;
}

double sched_wake_s(const sched_t *sched)
{
    return sched->wake_s;
}

uint64_t sched_undone(const sched_t *sched)
{
    return sched->undone;
}
