// SPDX-License-Identifier: GPL-2.0-or-later
// A run's part in --shrink: it keeps its last commands to few nodes, by the rules of sched/packing.h, and
// tells the root which nodes it can spare.
#ifndef DWM_SDWM_RUN_FARM_SHRINKING_H
#define DWM_SDWM_RUN_FARM_SHRINKING_H

#include "sdwm/run/farm/crew.h"

typedef struct shrinking shrinking_t;

shrinking_t *shrinking_create(crew_t *crew);
// Call it before dealing. `waiting` is UINT64_MAX if more commands may come, and `ended` counts those that
// have run. Returns when it is next due.
double shrinking_review(shrinking_t *shrinking, uint64_t waiting, uint64_t ended);
// The first time that the run has slots, it calls `deal` for one more node at a time, the best first. So the
// list's first commands, which are often its longest, share few nodes.
void shrinking_deal_first(shrinking_t *shrinking, double (*deal)(void *owner), void *owner);

#endif
