// SPDX-License-Identifier: GPL-2.0-or-later
// Predicts a node's time for an item from its speed and its own recent items. The more unequal items are, the
// more of them it takes to outweigh the speed, since a long item is no proof of a slow node.
#include <math.h>

#include "sched/state.h"

// An item's time on the fastest node until one is measured. It only bounds the first wait of a slow node.
#define GUESS_S 1
// Above 0, and low enough that one lease can hold any range: a packet may cost the same at any length.
#define LEAST_ITEM_S 1e-21
// Items for each unit of spread. The mean of so many is within about an eighth, as a benchmark is.
#define SPEED_ITEMS 64
// Likewise; no fewer are remembered.
#define KEPT_ITEMS 128
// The spread until it is measured, and what is left of its earlier measurements after each new one.
#define GUESSED_SPREAD 0.25
#define SPREAD_MEMORY 0.995
// Less than this says more about the clock and the caches than about a node.
#define TELLING_S 0.1

static double cost_s(const sched_t *sched)
{
    return sched->recent.items ? fmax(sched->recent.busy_s / sched->recent.items, LEAST_ITEM_S) : GUESS_S;
}

double rates_spread(const sched_t *sched)
{
    return sched->spread / sched->spread_weight;
}

double rates_item_s(const sched_t *sched, const node_t *node)
{
    double prior_items = node->trust * (1 + SPEED_ITEMS * rates_spread(sched));
    double busy_s = node->recent.busy_s + prior_items * cost_s(sched) / node->speed;
    return fmax(busy_s / (node->recent.items + prior_items), LEAST_ITEM_S);
}

double rates_speed(const sched_t *sched, const node_t *node)
{
    return node->measured_items ? cost_s(sched) / rates_item_s(sched, node) : node->speed;
}

double rates_total(const sched_t *sched)
{
    return sched->rate + fmax(0, sched->other_power) / cost_s(sched);
}

void rates_begin(sched_t *sched)
{
    double fastest = 0;
    for (node_t *node = sched->nodes; node < sched->nodes + sched->count; node++) {
        if (node->recent.busy_s > TELLING_S)
            node->speed = rates_speed(sched, node);
        fastest = fmax(fastest, node->speed);
    }
    sched->recent = (measure_t){0};
    sched->spread = GUESSED_SPREAD;
    sched->spread_weight = 1;
    sched->rate = sched->other_power = 0;
    for (node_t *node = sched->nodes; node < sched->nodes + sched->count; node++) {
        node->speed = fmax(node->speed / fastest, 1e-6);
        node->trust = 1;
        node->recent = node->last = (measure_t){0};
        node->measured_items = node->rate = 0;
        sched->other_power += node->speed * node->slots;
    }
}

void rates_set_slots(sched_t *sched, node_t *node, uint32_t slots)
{
    double rate = node->measured_items ? slots / rates_item_s(sched, node) : 0;
    sched->rate = fmax(rate, sched->rate + rate - node->rate);
    sched->other_power += node->measured_items ? 0 : node->speed * ((double)slots - node->slots);
    node->rate = rate;
    node->slots = slots;
}

// Two measurements of one node differ by the spread alone, whatever its speed.
static void measure_spread(sched_t *sched, const node_t *node, measure_t new)
{
    measure_t old = node->last;
    double mean_s = fmax(rates_item_s(sched, node), (old.busy_s + new.busy_s) / (old.items + new.items));
    double change = (new.busy_s / new.items - old.busy_s / old.items) / mean_s;
    sched->spread = SPREAD_MEMORY * sched->spread + change * change / (1 / new.items + 1 / old.items);
    sched->spread_weight = SPREAD_MEMORY * sched->spread_weight + 1;
}

// Lets the old fade by `fading`, as far as enough items remain. Returns what is left of it.
static double remember(const sched_t *sched, measure_t *recent, measure_t new, double fading)
{
    double wanted_items = 1 + KEPT_ITEMS * rates_spread(sched) - new.items;
    double kept = recent->items > wanted_items ? fmax(fading, wanted_items / fmax(recent->items, 1)) : 1;
    *recent = (measure_t){kept * recent->items + new.items, kept * recent->busy_s + new.busy_s};
    return kept;
}

void rates_measure(sched_t *sched, node_t *node, measure_t measure)
{
    if (node->measured_items)
        measure_spread(sched, node, measure);
    else
        sched->other_power -= node->speed * node->slots;
    double leases = measure.busy_s / fmax(node->slots, 1) / sched_lease_s(sched->count);
    node->trust *= remember(sched, &node->recent, measure, exp(-leases));
    remember(sched, &sched->recent, (measure_t){measure.items, measure.busy_s * node->speed},
             exp(-fmin(leases, 0.25) / sched->count));
    node->last = measure;
    node->measured_items += measure.items;
    rates_set_slots(sched, node, node->slots);
}
