// SPDX-License-Identifier: GPL-2.0-or-later
// The commands that are ready, in order of their keys. Pure. Those with much the same needs share a lane,
// which is a heap, so that a million that find no room are passed over in one step.
#ifndef DWM_SCHED_LANES_H
#define DWM_SCHED_LANES_H

#include "sched/needs.h"

// The highest key comes first, and of equal keys the lowest id.
typedef struct {
    double key;
    uint32_t id;
} lane_entry_t;

typedef struct {
    uint32_t grade; // of its needs
    bool is_passed; // the user's to set
    lane_entry_t *entries;
    size_t count, room;
} lane_t;

// Start from {0}.
typedef struct {
    lane_t *each;
    size_t count, room;
} lanes_t;

void lanes_free(lanes_t *lanes);
// Returns false if memory runs out.
bool lanes_put(lanes_t *lanes, needs_t needs, lane_entry_t entry);
// Begins a round, in which no lane is passed yet.
void lanes_begin(lanes_t *lanes);
// The lane with the first entry of all that are not passed, or NULL. It lasts until the next lanes_put.
lane_t *lanes_first(const lanes_t *lanes);
lane_entry_t lane_pop(lane_t *lane);
// Asks for each entry's key anew, and drops those that get NAN.
void lanes_rekey(lanes_t *lanes, double (*key_of)(void *owner, uint32_t id), void *owner);

#endif
