// SPDX-License-Identifier: GPL-2.0-or-later
// The scheduler's state, shared by the files of this folder.
#ifndef DWM_SCHED_STATE_H
#define DWM_SCHED_STATE_H

#include "sched/queue.h"
#include "sched/sched.h"

enum {
    MAX_COPIES = 2, // of one item at one time
    // The most nodes that one decision looks at. Beyond that, it goes by a sample.
    SAMPLE_NODES = 128,
};

// A node counts as faster only by this factor, so that noise keeps no node waiting for its like.
#define FASTER 1.25

typedef struct {
    double items, busy_s;
} measure_t;

typedef struct {
    uint32_t slots, idle;
    double least_items;

    double speed; // of a slot, as the loop began; the fastest node has 1
    double trust; // in that: 1, fading as measurements replace it
    measure_t recent, last;
    double measured_items, rate; // the second is its term of sched.rate

    sched_ranges_t held;
    sched_ranges_t copyable[MAX_COPIES]; // what it is the last to have been leased, by the copies made so far
    sched_ranges_t rivals; // the numbers of all nodes that hold any of its items too, and maybe more
    double since_s;        // when it began on what it holds, as far as is known
    double heard_s;
    bool behind; // it has handed items back, and done none since
} node_t;

struct sched {
    sched_ranges_t free;
    uint64_t undone;
    sched_copies_t copies;
    bool failed;
    double wake_s;

    sched_queue_t askers;  // those that ask ahead first, then by speed
    sched_queue_t holders; // of copyable items
    size_t next_holder;

    measure_t recent; // of all nodes, as if at speed 1
    double spread, spread_weight;
    double rate;        // items a second of the nodes that have been measured
    double other_power; // slots times speed of the rest

    size_t count;
    node_t nodes[];
};

// sched.c: the account.

// Each notes if memory runs out.
void sched_add(sched_t *sched, sched_ranges_t *ranges, sched_range_t range);
void sched_remove(sched_t *sched, sched_ranges_t *ranges, sched_range_t range);
// The node now holds these items, as their original or as that copy.
void sched_grant(sched_t *sched, size_t index, sched_range_t items, int copy);

// rates.c: what is predicted.

// Makes the last loop's rates the speeds of the next.
void rates_begin(sched_t *sched);
void rates_measure(sched_t *sched, node_t *node, measure_t measure);
void rates_set_slots(sched_t *sched, node_t *node, uint32_t slots);
// The time that one slot needs for an item.
double rates_item_s(const sched_t *sched, const node_t *node);
// Comparable between nodes, and between moments.
double rates_speed(const sched_t *sched, const node_t *node);
// Items a second of all nodes.
double rates_total(const sched_t *sched);
// How unequal items are: the variance of their times over the square of the mean.
double rates_spread(const sched_t *sched);

// copies.c

// Finds items that this idle node should copy, at most `most`, and grants them.
bool copies_lease(sched_t *sched, size_t index, double most, double now_s, sched_range_t *items);

#endif
