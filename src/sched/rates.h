// SPDX-License-Identifier: GPL-2.0-or-later
// Predicts each node's time for an item from its speed and its own recent items. The more unequal items are,
// the more of them it takes to outweigh the speed, since a long item is no proof of a slow node. For a list
// of commands, each slot is a node here, and each command an item.
#ifndef DWM_SCHED_RATES_H
#define DWM_SCHED_RATES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    double items, busy_s;
} measure_t;

typedef struct {
    uint32_t slots;
    double speed; // of a slot, as the work began; the fastest node has 1
    double trust; // in that: 1, fading as measurements replace it
    measure_t recent, last;
    double measured_items, rate; // the second is its term of the total

    // The scheduler keeps these up to date.
    uint64_t held;  // items
    double since_s; // when it began on them, as far as is known
    bool is_behind; // it has handed items back, and done none since
} pace_t;

typedef struct {
    pace_t *each; // by node
    size_t count;
    measure_t recent; // of all nodes, as if at speed 1
    double spread, spread_weight;
    double rate;        // items a second of the nodes that have been measured
    double other_power; // slots times speed of the rest
} rates_t;

// Makes the last work's rates the speeds of the next.
void rates_begin(rates_t *rates);
void rates_measure(rates_t *rates, pace_t *node, measure_t measure);
void rates_set_slots(rates_t *rates, pace_t *node, uint32_t slots);
// Replaces what was expected of the node. Its measurements stay.
void rates_set_speed(rates_t *rates, pace_t *node, double speed);

// The time that one slot needs for an item.
double rates_item_s(const rates_t *rates, const pace_t *node);
// Comparable between nodes, and between moments.
double rates_speed(const rates_t *rates, const pace_t *node);
// Items a second of all nodes.
double rates_total(const rates_t *rates);
// How unequal items are: the variance of their times over the square of the mean.
double rates_spread(const rates_t *rates);

#endif
