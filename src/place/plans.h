// SPDX-License-Identifier: GPL-2.0-or-later
// Finds, from the hints alone, the few sets of nodes on which a job with --dwm-comm should be fastest.
#ifndef DWM_PLACE_PLANS_H
#define DWM_PLACE_PLANS_H

#include "place/forecast.h"
#include "place/shortlist.h"

typedef struct place_plans place_plans_t;

// The place must be appraised, and have a network. `most` is how many nodes the job can have. Returns NULL if
// memory runs out.
place_plans_t *place_plans_create(place_t *place, uint32_t most);
void place_plans_destroy(place_plans_t *plans);

place_forecast_t place_plans_judge_chosen(place_plans_t *plans);

// Each plan has the nodes that the job names, and uses up the admin's earlier tiers before a later one. It
// has the goal's number of nodes, or fewer of a range.
void place_plans_search(place_plans_t *plans, const place_goal_t *goal);
// Plan 0 is the fastest. Past the last plan there is no forecast.
place_forecast_t place_plans_forecast(const place_plans_t *plans, size_t plan);
// Lists a plan's nodes, and with `spares` all that might stand in for them. Returns how many they are.
size_t place_plans_list(place_plans_t *plans, size_t plan, bool spares);
// Marks the first plan from this one on whose forecast is not that of the chosen nodes.
void place_plans_name_runner_up(place_plans_t *plans, size_t plan);
// Sets the place's forecast, and gives it and the runner-up's in units of a reference run on as many nodes.
void place_plans_conclude(place_plans_t *plans);

#endif
