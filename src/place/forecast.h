// SPDX-License-Identifier: GPL-2.0-or-later
// Predicts the time of a job with --dwm-comm on a set of nodes. Its tasks wait for the slowest node, and
// communicate in rounds.
#ifndef DWM_PLACE_FORECAST_H
#define DWM_PLACE_FORECAST_H

#include <math.h>

#include "place/rank.h"

typedef struct {
    const place_t *place;
    double reference, best_round_s;
    uint32_t nodes;  // of the reference run, if fewer nodes mean fewer tasks; else 0
    uint32_t *below; // for each switch; all 0 between calls
} place_judge_t;

// Returns false if memory runs out. Call place_judge_free in any case.
bool place_judge_init(place_judge_t *judge, const place_t *place, uint32_t nodes);
void place_judge_free(place_judge_t *judge);

// The work grows with the set, and not with the cluster.
place_forecast_t place_judge(place_judge_t *judge, place_node_t *const *set, uint32_t count);
// No set with a node of this usable speed takes less.
double place_least_time(const place_judge_t *judge, float usable);
// How long one of the job's messages takes over these links.
double place_crossing_s(const place_t *place, const place_uplink_t *uplink);

static inline double place_time(place_forecast_t forecast)
{
    return forecast.nodes ? forecast.compute + forecast.communicate : INFINITY;
}

static inline const place_uplink_t *place_uplink(const place_t *place, const place_node_t *node)
{
    return &place->network->nodes[node->index];
}

#endif
