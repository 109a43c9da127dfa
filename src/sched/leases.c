// SPDX-License-Identifier: GPL-2.0-or-later
// Who gets how many of the free items: after adaptive weighted factoring, with bounds on a lease's duration
// and an end game.
#include <math.h>

#include "sched/state.h"

// The shortest lease hides a round trip, and the root's time for one from each node.
#define ROUND_TRIP_S 0.001
#define ROOT_S 20e-6
// A lease is at most this many times what the node has done, since the first items may be unlike the rest.
// Up to the shortest duration, three such steps are taken at once.
#define GROWTH 4.0
// A node keeps a lease for this many times its predicted duration, and as long as a busy machine may pause.
#define PATIENCE 1.5
#define PAUSE_S 0.05
// The margin on an item's time, for each unit of spread. From 1 to 2, simulated loops end equally soon.
#define RISK 1.5
// More than this comes from runs of dear items, not from single ones.
#define MAX_RISKED_SPREAD 10
// A node that is passed over is considered again this often in the time that it would need for an item.
#define LOOKS 8

double sched_lease_s(size_t nodes)
{
    return fmax(0.25, nodes / 10000.0);
}

double sched_wake_s(const sched_t *sched)
{
    return sched->wake_s;
}

void sched_ask(sched_t *sched, size_t index, uint32_t idle)
{
    node_t *node = &sched->nodes[index];
    node->idle = idle < node->slots ? idle : node->slots;
    if (node->slots > 0)
        sched_queue_put(&sched->askers, index, idle ? rates_speed(sched, node) : INFINITY);
}

// How long until it has done what it holds; negative if it is late.
static double busy_for_s(const node_t *node, double item_s, double now_s)
{
    return node->since_s + node->held.items * item_s / node->slots - now_s;
}

// What an item may take, with a margin for unequal ones.
static double risked_s(const sched_t *sched, double item_s)
{
    return item_s * (1 + RISK * fmin(rates_spread(sched), MAX_RISKED_SPREAD));
}

// How many items faster nodes could start and finish while this one did one; 0 while plenty are left.
static double others_finish_sooner(const sched_t *sched, const node_t *node, double now_s)
{
    double own_s = rates_item_s(sched, node), items = 0;
    if (sched->free.items > risked_s(sched, own_s) * rates_total(sched))
        return 0;
    size_t sample = sched->count < SAMPLE_NODES ? sched->count : SAMPLE_NODES;
    for (size_t i = 0; i < sample; i++) {
        // Multiples of a large prime, so that no pattern in the nodes' order biases the sample.
        const node_t *other = &sched->nodes[i * 2654435761ULL % sched->count];
        double each_s = rates_item_s(sched, other);
        if (other->slots == 0 || each_s * FASTER > own_s)
            continue;
        double busy_s = busy_for_s(other, each_s, now_s);
        double spare_s = risked_s(sched, own_s - each_s) + each_s - fmax(0, busy_s);
        bool is_stuck = busy_s < -risked_s(sched, each_s);
        items += is_stuck ? 0 : other->slots * floor(fmax(0, spare_s) / each_s);
    }
    return items * sched->count / sample;
}

// The fewest items that the node should get now; 0 if it should wait.
static double items_due(const sched_t *sched, const node_t *node, double now_s)
{
    if (node->idle > 0)
        return fmin(node->idle, floor(fmax(0, sched->free.items - others_finish_sooner(sched, node, now_s))));
    double own_s = risked_s(sched, rates_item_s(sched, node));
    bool near_end = sched->free.items < rates_total(sched) * 2 * own_s;
    bool late = node->behind || busy_for_s(node, own_s, now_s) < -own_s - PAUSE_S;
    return node->measured_items > 0 && own_s <= sched_lease_s(sched->count) && !near_end && !late;
}

// The node's share, by rate, of half of these items, within the bounds on a lease.
static double factoring_size(const sched_t *sched, const node_t *node, double items)
{
    double rate = node->slots / rates_item_s(sched, node);
    double share_s = items / fmax(rate, rates_total(sched)), least_s = ROUND_TRIP_S + ROOT_S * sched->count;
    double size = rate * fmin(fmax(share_s / 2, least_s), sched_lease_s(sched->count));
    // Of few and unequal items, those that happen to be long may all be in one lease.
    size *= size / (size + 4 * rates_spread(sched));
    double growing = GROWTH * node->measured_items;
    return fmin(size, fmax(growing, fmin(rate * least_s, GROWTH * GROWTH * growing)));
}

static void finish_lease(sched_t *sched, sched_lease_t *lease, bool was_empty, double now_s)
{
    node_t *node = &sched->nodes[lease->node];
    if (was_empty)
        node->since_s = node->heard_s = now_s;
    double needs_s = node->held.items * rates_item_s(sched, node) / node->slots;
    lease->keep_s = PAUSE_S + fmin(PATIENCE * needs_s, 3 * sched_lease_s(sched->count));
    sched_queue_drop(&sched->askers, lease->node);
}

static bool lease_free_items(sched_t *sched, double now_s, sched_lease_t *lease)
{
    while (sched->askers.count > 0) {
        size_t index = sched->askers.each[0].node;
        node_t *node = &sched->nodes[index];
        double due = items_due(sched, node, now_s);
        if (due > 0) {
            double size = fmin(
                fmax(fmax(due, node->least_items), factoring_size(sched, node, sched->free.items)), 0x1p63);
            bool was_empty = node->held.items == 0;
            *lease = (sched_lease_t){.node = index, .items = sched_ranges_take(&sched->free, size)};
            if (was_empty)
                sched_ranges_clear(&node->rivals);
            sched_grant(sched, index, lease->items, 0);
            finish_lease(sched, lease, was_empty, now_s);
            return true;
        }
        // If the fastest idle node should wait, so should the others.
        if (node->idle > 0) {
            sched->wake_s = now_s + fmax(ROUND_TRIP_S, rates_item_s(sched, node) / LOOKS);
            return false;
        }
        sched_queue_drop(&sched->askers, index);
    }
    return false;
}

static bool lease_copies(sched_t *sched, double now_s, sched_lease_t *lease)
{
    sched_queue_t *askers = &sched->askers;
    while (askers->count > 0 && sched->nodes[askers->each[0].node].idle == 0)
        sched_queue_drop(askers, askers->each[0].node);
    if (sched->copies == SCHED_COPY_NONE || sched->holders.count == 0)
        return false;
    // The fastest may itself hold the items that want a copy, and then the two below it are tried.
    for (size_t i = 0; i < askers->count && i <= MAX_COPIES; i++) {
        lease->node = askers->each[i].node;
        const node_t *node = &sched->nodes[lease->node];
        bool was_empty = node->held.items == 0;
        double most = fmax(node->idle, factoring_size(sched, node, 0));
        if (copies_lease(sched, lease->node, most, now_s, &lease->items)) {
            finish_lease(sched, lease, was_empty, now_s);
            return true;
        }
        sched->wake_s =
            now_s + sched_lease_s(sched->count) / ceil((double)sched->holders.count / SAMPLE_NODES);
        if (was_empty)
            break;
    }
    return false;
}

bool sched_next_lease(sched_t *sched, double now_s, sched_lease_t *lease)
{
    sched->wake_s = INFINITY;
    return (sched->free.items > 0 ? lease_free_items : lease_copies)(sched, now_s, lease);
}
