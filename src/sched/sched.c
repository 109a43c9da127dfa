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
    double speed;          // the fastest node has 1
    double items, busy_s;  // recent measurements
    double rate;           // its term of sched.rate
    uint64_t held, done;   // items
    double heard_s;        // when `held` was last true
    double passed_since_s; // NAN unless it is being passed over
} node_t;

struct sched {
    sched_range_t *free; // a stack, with ranges that came back on top
    size_t free_count, free_capacity;
    uint64_t unleased, undone, done;
    double cost_s; // of the items done, at speed 1
    double rate;   // items a second of all nodes that have been measured
    double measured_power, power;
    size_t count;
    node_t nodes[];
};

static bool push(sched_t *sched, sched_range_t range)
{
    if (range.hi <= range.lo)
        return true;
    if (sched->free_count == sched->free_capacity) {
        size_t capacity = 2 * sched->free_capacity + 8;
        sched_range_t *grown = realloc(sched->free, capacity * sizeof *grown);
        if (!grown)
            return false;
        sched->free = grown;
        sched->free_capacity = capacity;
    }
    sched->free[sched->free_count++] = range;
    sched->unleased += range.hi - range.lo;
    return true;
}

sched_t *sched_create(sched_range_t items, const sched_node_t *nodes, size_t count)
{
    sched_t *sched = calloc(1, sizeof *sched + count * sizeof(node_t));
    if (!sched || !push(sched, items)) {
        free(sched);
        return NULL;
    }
    sched->undone = sched->unleased;
    sched->count = count;

    bool known = true;
    double fastest = 0;
    for (size_t i = 0; i < count; i++) {
        known &= isfinite(nodes[i].speed) && nodes[i].speed > 0;
        fastest = fmax(fastest, nodes[i].speed);
    }
    for (size_t i = 0; i < count; i++) {
        double speed = known ? nodes[i].speed / fastest : 1;
        sched->nodes[i] = (node_t){.slots = nodes[i].slots, .speed = speed, .passed_since_s = NAN};
        sched->power += speed * nodes[i].slots;
    }
    return sched;
}

void sched_destroy(sched_t *sched)
{
    if (sched)
        free(sched->free);
    free(sched);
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

bool sched_commit(sched_t *sched, size_t index, uint64_t items, double busy_s, double now_s)
{
    node_t *node = &sched->nodes[index];
    if (items > node->held || !isfinite(busy_s) || busy_s < 0)
        return false;
    if (items == 0)
        return true;
    if (node->done == 0)
        sched->measured_power += node->speed * node->slots;
    node->held -= items;
    node->done += items;
    node->heard_s = now_s;
    node->items = MEMORY * node->items + items;
    node->busy_s = MEMORY * node->busy_s + busy_s;
    sched->undone -= items;
    sched->done += items;
    sched->cost_s += busy_s * node->speed;

    double rate = node->slots / item_s(sched, node);
    sched->rate = fmax(rate, sched->rate + rate - node->rate);
    node->rate = rate;
    return true;
}

bool sched_take_back(sched_t *sched, size_t index, sched_range_t range)
{
    uint64_t items = (uint64_t)range.hi - (uint64_t)range.lo;
    if (range.hi < range.lo || items > sched->nodes[index].held || !push(sched, range))
        return false;
    sched->nodes[index].held -= items;
    return true;
}

// How many items faster nodes could start and finish within `own_s`; 0 while plenty are left.
static double others_finish_sooner(const sched_t *sched, double own_s, double now_s)
{
    if (sched->unleased > own_s * total_rate(sched))
        return 0;
    double items = 0;
    for (size_t i = 0; i < sched->count; i++) {
        const node_t *other = &sched->nodes[i];
        double each_s = item_s(sched, other);
        double free_in_s = other->held ? other->heard_s + other->held * each_s / other->slots - now_s : 0;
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
        bool near_end = sched->unleased < total_rate(sched) * 2 * own_s;
        return node->done > 0 && own_s <= SCHED_LEASE_S && !near_end;
    }
    double left = sched->unleased - others_finish_sooner(sched, own_s, now_s);
    if (left >= 1)
        return fmin(idle, left);
    if (isnan(node->passed_since_s))
        node->passed_since_s = now_s;
    return now_s - node->passed_since_s < own_s ? 0 : idle;
}

static double factoring_size(const sched_t *sched, const node_t *node)
{
    double rate = node->slots / item_s(sched, node);
    double share = sched->unleased * fmin(1, rate / total_rate(sched));
    // Growth is bounded by the items done, because the first few may be unlike the rest.
    return fmin(fmin(share / 2, rate * SCHED_LEASE_S), 4.0 * node->done);
}

bool sched_lease(sched_t *sched, size_t index, uint32_t idle, double now_s, sched_range_t *lease)
{
    node_t *node = &sched->nodes[index];
    double due = sched->unleased > 0 ? items_due(sched, node, idle, now_s) : 0;
    if (due == 0)
        return false;

    sched_range_t *top = &sched->free[sched->free_count - 1];
    uint64_t size = fmax(due, factoring_size(sched, node)), there = top->hi - top->lo;
    size = size < there ? size : there;
    *lease = (sched_range_t){top->lo, top->lo + (int64_t)size};
    top->lo = lease->hi;
    sched->free_count -= size == there;
    sched->unleased -= size;
    if (node->held == 0)
        node->heard_s = now_s;
    node->held += size;
    node->passed_since_s = NAN;
    return true;
}

uint64_t sched_unleased(const sched_t *sched)
{
    return sched->unleased;
}

uint64_t sched_undone(const sched_t *sched)
{
    return sched->undone;
}
