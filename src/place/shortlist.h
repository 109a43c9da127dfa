// SPDX-License-Identifier: GPL-2.0-or-later
// Works out, from the hints alone, the best few nodes that should hold a job.
#ifndef DWM_PLACE_SHORTLIST_H
#define DWM_PLACE_SHORTLIST_H

#include "place/rank.h"

// What a steered result must offer to stand in for the stock one.
typedef struct {
    uint32_t nodes;
    uint32_t most_nodes;   // or 0
    uint32_t leaves, pods; // at most; 0 for any number
    uint32_t woken;        // at most
    uint32_t reserved;     // at least, if it has any node outside its flexible reservation
    uint64_t last_tier;
    bool is_stocks; // else the stock result is not known, and the last three are not set
} place_goal_t;

// The lists below keep to the nodes that are `in_scope`.
static inline bool place_is_within(const place_node_t *node, uint32_t rank)
{
    return (node->in_scope && node->rank <= rank) || node->required;
}

// Whether the nodes up to this rank should hold the job on at least `nodes` of them.
bool place_suffices(const place_t *place, uint32_t nodes, uint32_t rank);
// The first rank for which that holds; past the last rank if there is none.
uint32_t place_sufficient_rank(const place_t *place, uint32_t nodes);
// By the hints, no allocator can place the job and wake fewer nodes than this.
uint32_t place_fewest_woken(const place_t *place, uint32_t nodes);

// Lists the nodes up to a rank, and returns how many they are.
size_t place_list_within(place_t *place, uint32_t rank);
// The same, cut down for a job whose allocator pays no heed to ranks: one that spreads, or is contiguous.
size_t place_list_best(place_t *place, uint32_t nodes, uint32_t rank);

// Narrows the scope to the best switches that the goal allows. Returns false if they cannot hold the job.
bool place_confine(place_t *place, const place_goal_t *goal);
// Counts the leaves and pods of the chosen nodes.
void place_count_switches(const place_t *place, place_goal_t *got);

#endif
