// SPDX-License-Identifier: GPL-2.0-or-later
// Sorts nodes into classes of near-equal speed, and orders them by tier and class.
#ifndef DWM_PLACE_RANK_H
#define DWM_PLACE_RANK_H

#include "place/place.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare
#define EACH_NODE(node, place)                                                                               \
    for (place_node_t *node = (place)->nodes; node < (place)->nodes + (place)->count; node++)
// NOLINTEND(bugprone-macro-parentheses)

// Repeated benchmarks of one node differ by less than this. Few classes also keep cons_tres fast.
#define PLACE_CLASS_WIDTH 0.12F

// A forecast is not exact, so a smaller gain is no reason to leave the nodes that the job has already.
#define PLACE_LEAST_GAIN 0.01

// Sets each node's usable speed, and whether that is too slow. Returns false if no node has any figure.
bool place_rate(place_t *place);

// After that: the node's usable speed if the job took so many of its CPUs; 0 if that is under the floor.
float place_usable_with(const place_t *place, const place_node_t *node, uint32_t cpus);

// Sets the class and rank of the nodes in the pool. Returns whether two nodes of one tier differ in rank.
bool place_rank(place_t *place);

// For "even" and "balanced": given the last rank that the job needs, puts first the nodes that are no faster
// than the slowest that it must take.
void place_rank_evenly(place_t *place, uint32_t last_needed);

#endif
