// SPDX-License-Identifier: GPL-2.0-or-later
// Cuts the node's leases into packets, by each task's own rate: one may drive a GPU, and the next a core.
#ifndef DWM_SERVICES_LOOP_DEAL_H
#define DWM_SERVICES_LOOP_DEAL_H

#include "services/loop/hands.h"

typedef struct {
    sched_ranges_t unstarted;
    double ends_s;  // when the root expects to run out of items
    uint32_t ranks; // of the step
} stock_t;

// Returns whether the node needs more.
bool deal_to_all(hands_t *hands, stock_t *stock);

#endif
