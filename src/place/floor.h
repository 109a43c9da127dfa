// SPDX-License-Identifier: GPL-2.0-or-later
// Which nodes meet a job's floor: now, and at best.
#ifndef DWM_PLACE_FLOOR_H
#define DWM_PLACE_FLOOR_H

#include "place/place.h"

// The job's floor as a score, for a node or GPU with this benchmark; NAN without a reference.
float place_least_score(const place_t *place, float benchmark, bool is_measured);

// Given each node's usable speed, sets whether it is too slow.
void place_apply_floor(place_t *place);
// After that: whether the node would be under the floor at this usable speed.
bool place_is_too_slow(const place_t *place, const place_node_t *node, float usable);

// Whether the job could have the node if that were empty and in service, and there were no floor.
bool place_is_eligible(const place_t *place, const place_node_t *node);

#endif
