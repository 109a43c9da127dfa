// SPDX-License-Identifier: GPL-2.0-or-later
// Whether a command can start at all: some node must be large enough, and last as long as it may take.
#ifndef DWM_SDWM_RUN_FARM_FIT_H
#define DWM_SDWM_RUN_FARM_FIT_H

#include "sched/capacity.h"
#include "sdwm/run/job.h"

typedef struct {
    capacity_t *sizes; // of the nodes; nothing is booked in it
    double end_s;      // by which the job's commands must have ended
} fit_t;

fit_t fit_begin(void);
void fit_add_node(fit_t *fit, const run_node_t *node);
void fit_set_closed(fit_t *fit, uint32_t node, bool is_closed);

// The last moment at which it may start: INFINITY if it has no time, and -INFINITY if it fits no node.
double fit_latest_start_s(fit_t *fit, needs_t needs);
// Whether it could start on this node now, if that were free.
bool fit_suits_node(fit_t *fit, needs_t needs, uint32_t node);
// Once that moment has passed. The text lasts until the next call.
const char *fit_explain(fit_t *fit, needs_t needs);

#endif
