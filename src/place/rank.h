// SPDX-License-Identifier: GPL-2.0-or-later
// Sorts nodes into classes of near-equal speed, and orders them by tier and class.
#ifndef DWM_PLACE_RANK_H
#define DWM_PLACE_RANK_H

#include "place/place.h"

// Sets each node's usable speed. Returns false if no node has any figure.
bool place_rate(place_t *place);

// Sets the class and rank of the nodes in the pool. Returns whether two nodes of one tier differ in rank.
bool place_rank(place_t *place);

#endif
