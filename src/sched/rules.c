// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/rules.h"

#include "sched/period.h"

// A node counts as faster only by this factor, so that noise keeps no node waiting for its like.
#define FASTER 1.25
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
// A holder is overdue after this many times as long as it, or the idle node, should need.
#define OVERDUE 3
// Most items end by themselves within this time, even at a crawl.
#define LEAST_STUCK_S 1

// How long until it has done what it holds; negative if it is late.
static double busy_for_s(const pace_t *node, double item_s, double now_s)
{
    return node->since_s + node->held * item_s / node->slots - now_s;
}

// What an item may take, with a margin for unequal ones.
static double risked_s(const rates_t *rates, double item_s)
{
    return item_s * (1 + RISK * fmin(rates_spread(rates), MAX_RISKED_SPREAD));
}

// How many items faster nodes could start and finish while this one did one; 0 while plenty are left.
static double others_finish_sooner(const rates_t *rates, const pace_t *node, double waiting, double now_s)
{
    double own_s = rates_item_s(rates, node), items = 0;
    if (waiting > risked_s(rates, own_s) * rates_total(rates))
        return 0;
    size_t sample = rates->count < RULES_SAMPLE_NODES ? rates->count : RULES_SAMPLE_NODES;
    for (size_t i = 0; i < sample; i++) {
        // Multiples of a large prime, so that no pattern in the nodes' order biases the sample.
        const pace_t *other = &rates->each[i * 2654435761ULL % rates->count];
        double each_s = rates_item_s(rates, other);
        if (other->slots == 0 || each_s * FASTER > own_s)
            continue;
        double busy_s = busy_for_s(other, each_s, now_s);
        double spare_s = risked_s(rates, own_s - each_s) + each_s - fmax(0, busy_s);
        bool is_stuck = busy_s < -risked_s(rates, each_s);
        items += is_stuck ? 0 : other->slots * floor(fmax(0, spare_s) / each_s);
    }
    return items * rates->count / sample;
}

double rules_items_due(const rates_t *rates, const pace_t *node, uint32_t idle, double waiting, double now_s)
{
    if (idle > 0)
        return fmin(idle, floor(fmax(0, waiting - others_finish_sooner(rates, node, waiting, now_s))));
    double own_s = risked_s(rates, rates_item_s(rates, node));
    bool near_end = waiting < rates_total(rates) * 2 * own_s;
    bool late = node->is_behind || busy_for_s(node, own_s, now_s) < -own_s - PAUSE_S;
    return node->measured_items > 0 && own_s <= sched_lease_s(rates->count) && !near_end && !late;
}

double rules_lease_items(const rates_t *rates, const pace_t *node, double waiting)
{
    double rate = node->slots / rates_item_s(rates, node);
    double share_s = waiting / fmax(rate, rates_total(rates)), least_s = ROUND_TRIP_S + ROOT_S * rates->count;
    double size = rate * fmin(fmax(share_s / 2, least_s), sched_lease_s(rates->count));
    // Of few and unequal items, those that happen to be long may all be in one lease.
    size *= size / (size + 4 * rates_spread(rates));
    double growing = GROWTH * node->measured_items;
    return fmin(size, fmax(growing, fmin(rate * least_s, GROWTH * GROWTH * growing)));
}

double rules_keep_s(const rates_t *rates, const pace_t *node, double held)
{
    double needs_s = held * rates_item_s(rates, node) / node->slots;
    return PAUSE_S + fmin(PATIENCE * needs_s, 3 * sched_lease_s(rates->count));
}

double rules_look_s(const rates_t *rates, const pace_t *node)
{
    return fmax(ROUND_TRIP_S, rates_item_s(rates, node) / LOOKS);
}

double rules_copy_look_s(const rates_t *rates, size_t holders)
{
    return sched_lease_s(rates->count) / ceil((double)holders / RULES_SAMPLE_NODES);
}

double rules_copy_gain_s(const rates_t *rates, const pace_t *holder, const pace_t *node, double now_s)
{
    if (holder->slots == 0)
        return INFINITY;
    double item_s = rates_item_s(rates, holder), own_s = rates_item_s(rates, node),
           spread = rates_spread(rates);
    double rounds = ceil((double)holder->held / holder->slots), spent_s = now_s - holder->since_s;
    if (spent_s > sched_lease_s(rates->count) + OVERDUE * (rounds + spread) * fmax(item_s, own_s))
        return spent_s;
    // Where items are unequal, one that has run for long is likely to run on for long, on either node.
    double left_s = fmax(rounds * item_s - spent_s, fmin(1, spread) * spent_s);
    return left_s - FASTER * (spent_s + left_s) * own_s / item_s;
}

bool rules_is_stuck(double began_s, double rest_s, double patience_s, double now_s)
{
    double stuck_s = now_s - fmax(rest_s, began_s);
    return stuck_s >= fmax(LEAST_STUCK_S, fmax(patience_s, (rest_s - began_s) / 2));
}
