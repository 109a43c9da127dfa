// SPDX-License-Identifier: GPL-2.0-or-later
// Checks a trial against all that the job asked for. Offered some sets of nodes, cons_tres reports success
// with too few GPUs, too few CPUs for the tasks, or more nodes than the job may have.
#ifndef DWM_SELECT_FIT_H
#define DWM_SELECT_FIT_H

#include "place/place.h"
#include "steer.h"

enum {
    FIT_NODES = 1 << 0,
    FIT_TASKS = 1 << 1,
    FIT_NODE_CPUS = 1 << 2,
    FIT_MEMORY = 1 << 3,
    FIT_JOB_GRES = 1 << 4,
    FIT_OTHER_GRES = 1 << 5, // for each node, socket or task
    FIT_GRES_CPUS = 1 << 6,
    FIT_GRES_MEMORY = 1 << 7,
};

typedef struct {
    unsigned lacks;           // the kinds above, or 0
    const gres_state_t *gres; // one of which the job gets too few, or NULL
    bool starts_now;          // and preempts nothing
} fit_t;

// For a call that succeeded with the place's `chosen` nodes. cons_tres may have changed the job's own
// pn_min_memory, so the caller gives what that was before.
fit_t fit_check(const steer_call_t *call, const place_t *place, uint64_t pn_min_memory);

// How much a node has of what the job lacks: free for a start, and in all for a plan, which may be for later.
uint64_t fit_stock(const fit_t *fit, const steer_call_t *call, const place_node_t *node);

#endif
