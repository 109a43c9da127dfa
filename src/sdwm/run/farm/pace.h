// SPDX-License-Identifier: GPL-2.0-or-later
// A slot's speed is its node's only for the time that commands compute, and only while each has a CPU. Where
// a node has more slots than CPUs, its commands slow each other. So it gets no more at once than its share of
// those that are left, or the last ones would all end late together.
#ifndef DWM_SDWM_RUN_FARM_PACE_H
#define DWM_SDWM_RUN_FARM_PACE_H

#include "sdwm/run/farm/crew.h"

// What the dealer was last told.
typedef struct {
    double computing, undone, granted;
    double all_power, fastest, least_slowdown; // of the nodes
    bool may_crowd;                            // or else only the computing share matters
} pace_basis_t;

pace_basis_t pace_begin(const crew_t *crew);
// Whether the slots' speeds depend on how much the commands compute.
bool pace_varies(const crew_t *crew);
// Tells the dealer, if the commands' `computing` share or their number has changed enough to matter. With
// `keeps_all`, no slot is left out.
void pace_review(pace_basis_t *told, crew_t *crew, double computing, double undone, bool keeps_all);
// A slot of the node is gone, for whose sake its others may have been left out.
void pace_note_gone(const pace_basis_t *told, crew_t *crew, const host_t *host);
// A slot of the node has become idle, while those that were left out may still be busy.
void pace_note_idle(const pace_basis_t *told, crew_t *crew, const host_t *host);

#endif
