// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/rates.h"

#include "sched/period.h"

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

static double cost_s(const rates_t *rates)
{
    return rates->recent.items ? fmax(rates->recent.busy_s / rates->recent.items, LEAST_ITEM_S) : GUESS_S;
}

double rates_spread(const rates_t *rates)
{
    return rates->spread / rates->spread_weight;
}

double rates_item_s(const rates_t *rates, const pace_t *node)
{
    double prior_items = node->trust * (1 + SPEED_ITEMS * rates_spread(rates));
    double busy_s = node->recent.busy_s + prior_items * cost_s(rates) / node->speed;
    return fmax(busy_s / (node->recent.items + prior_items), LEAST_ITEM_S);
}

double rates_speed(const rates_t *rates, const pace_t *node)
{
    return node->measured_items ? cost_s(rates) / rates_item_s(rates, node) : node->speed;
}

double rates_total(const rates_t *rates)
{
    return rates->rate + fmax(0, rates->other_power) / cost_s(rates);
}

void rates_begin(rates_t *rates)
{
    double fastest = 0;
    for (pace_t *node = rates->each; node < rates->each + rates->count; node++) {
        if (node->recent.busy_s > TELLING_S)
            node->speed = rates_speed(rates, node);
        fastest = fmax(fastest, node->speed);
    }
    rates->recent = (measure_t){0};
    rates->spread = GUESSED_SPREAD;
    rates->spread_weight = 1;
    rates->rate = rates->other_power = 0;
    for (pace_t *node = rates->each; node < rates->each + rates->count; node++) {
        node->speed = fmax(node->speed / fastest, 1e-6);
        node->trust = 1;
        node->recent = node->last = (measure_t){0};
        node->measured_items = node->rate = 0;
        rates->other_power += node->speed * node->slots;
    }
}

void rates_set_slots(rates_t *rates, pace_t *node, uint32_t slots)
{
    double rate = node->measured_items ? slots / rates_item_s(rates, node) : 0;
    rates->rate = fmax(rate, rates->rate + rate - node->rate);
    rates->other_power += node->measured_items ? 0 : node->speed * ((double)slots - node->slots);
    node->rate = rate;
    node->slots = slots;
}

// Two measurements of one node differ by the spread alone, whatever its speed.
static void measure_spread(rates_t *rates, const pace_t *node, measure_t new)
{
    measure_t old = node->last;
    double mean_s = fmax(rates_item_s(rates, node), (old.busy_s + new.busy_s) / (old.items + new.items));
    double change = (new.busy_s / new.items - old.busy_s / old.items) / mean_s;
    rates->spread = SPREAD_MEMORY * rates->spread + change * change / (1 / new.items + 1 / old.items);
    rates->spread_weight = SPREAD_MEMORY * rates->spread_weight + 1;
}

// Lets the old fade by `fading`, as far as enough items remain. Returns what is left of it.
static double remember(const rates_t *rates, measure_t *recent, measure_t new, double fading)
{
    double wanted_items = 1 + KEPT_ITEMS * rates_spread(rates) - new.items;
    double kept = recent->items > wanted_items ? fmax(fading, wanted_items / fmax(recent->items, 1)) : 1;
    *recent = (measure_t){kept * recent->items + new.items, kept * recent->busy_s + new.busy_s};
    return kept;
}

void rates_measure(rates_t *rates, pace_t *node, measure_t measure)
{
    if (node->measured_items)
        measure_spread(rates, node, measure);
    else
        rates->other_power -= node->speed * node->slots;
    double leases = measure.busy_s / fmax(node->slots, 1) / sched_lease_s(rates->count);
    node->trust *= remember(rates, &node->recent, measure, exp(-leases));
    remember(rates, &rates->recent, (measure_t){measure.items, measure.busy_s * node->speed},
             exp(-fmin(leases, 0.25) / rates->count));
    node->last = measure;
    node->measured_items += measure.items;
    rates_set_slots(rates, node, node->slots);
}

void rates_set_speed(rates_t *rates, pace_t *node, double speed)
{
    uint32_t slots = node->slots;
    rates_set_slots(rates, node, 0);
    node->speed = speed;
    rates_set_slots(rates, node, slots);
}
