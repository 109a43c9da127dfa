// SPDX-License-Identifier: GPL-2.0-or-later
// The packets that each of a node's tasks has been dealt, and what the tasks have done of them.
#ifndef DWM_SERVICES_LOOP_HANDS_H
#define DWM_SERVICES_LOOP_HANDS_H

#include "services/collective/team.h"

enum {
    HAND_PACKETS = 32 // the most that one task has at a time
};

typedef struct {
    sched_range_t dealt[HAND_PACKETS]; // in the order in which it takes them
    uint32_t count;
    uint64_t seen_packets; // of its tally, as far as that has been harvested
    double seen_busy_s;
    double items, busy_s; // recent measurements
} hand_t;

typedef struct {
    team_t *team;
    hand_t *each; // by task
    // Not yet told to the root.
    sched_ranges_t done;
    double busy_s;
    bool has_results; // of repeatable items, which wait at the root until then
} hands_t;

// Harvests, and moves the packets that the task has not started to `into`, unless that is NULL.
void hands_collect(hands_t *hands, const task_t *task, sched_ranges_t *into);
// Needs the lock. Takes back the packet that the task is in, and all after it. Returns whether there was one.
bool hands_revoke(hands_t *hands, const task_t *task, sched_ranges_t *into);
// For a dead task: takes back all that it has not committed. Returns the items that it was in.
sched_range_t hands_inherit(hands_t *hands, const task_t *task, sched_ranges_t *into);

// What it costs to pass on the reductions, as each report of repeatable work does.
double hands_values_s(const hands_t *hands);

#endif
