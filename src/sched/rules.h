// SPDX-License-Identifier: GPL-2.0-or-later
// Who should get how much of what is left, for loops and for commands alike: after adaptive weighted
// factoring, with bounds on a lease's duration and an end game. docs/design/scheduling.md explains them.
#ifndef DWM_SCHED_RULES_H
#define DWM_SCHED_RULES_H

#include "sched/rates.h"

enum {
    RULES_MAX_COPIES = 2, // of one item at one time
    // The most nodes that one decision looks at. Beyond that, it goes by a sample.
    RULES_SAMPLE_NODES = 128,
};

// The fewest of the `waiting` items that a node with `idle` free slots should get now; 0 if it should wait.
double rules_items_due(const rates_t *rates, const pace_t *node, uint32_t idle, double waiting, double now_s);
// The node's share, by rate, of half of these items, within the bounds on a lease.
double rules_lease_items(const rates_t *rates, const pace_t *node, double waiting);
// After this long, a node that holds so many items hands back all that it has not started.
double rules_keep_s(const rates_t *rates, const pace_t *node, double held);
// After this long, an idle node that should wait is considered again.
double rules_look_s(const rates_t *rates, const pace_t *node);
// The same for one that has found nothing to copy among so many holders.
double rules_copy_look_s(const rates_t *rates, size_t holders);
// How many seconds a copy of the holder's items on this node may be expected to save; 0 or less for none.
double rules_copy_gain_s(const rates_t *rates, const pace_t *holder, const pace_t *node, double now_s);

// Whether to take an item from a node that has rested since `rest_s`, and run it elsewhere. The more of it
// was done by then, the longer it is worth waiting for the owner to leave.
bool rules_is_stuck(double began_s, double rest_s, double patience_s, double now_s);

#endif
