// SPDX-License-Identifier: GPL-2.0-or-later
// Which of a job's idle nodes it can do without, given the commands that have yet to start. Pure.
#ifndef DWM_SCHED_SURPLUS_H
#define DWM_SCHED_SURPLUS_H

#include "sched/capacity.h"

typedef struct {
    const capacity_node_t *has;
    uint32_t id;
    bool is_busy;   // with commands, which may outlast all others
    bool is_pinned; // it stays in any case, as a busy one does
    double filled;  // the function's own
} surplus_node_t;

// Enough idle nodes stay for all the waiting commands to run at once: first those that are pinned, and then
// the fastest. The ids of the rest go to `surplus`, the slowest first. Returns their number, and reorders
// `nodes`.
size_t surplus_choose(surplus_node_t *nodes, size_t count, const needs_t *waiting, size_t waiting_count,
                      uint32_t *surplus);

// Where a job can be resized only once, to give some nodes back is to keep the others to the end. Start from
// {0}.
typedef struct {
    double horizon_s, seen_s;
    double idle_node_s;
} surplus_wait_t;

// Whether to give the `idle` nodes back now, rather than wait for `later` more. Call it often, with the
// work's age. It waits until the idle nodes have cost as much as the later ones are likely to.
bool surplus_is_due(surplus_wait_t *wait, uint32_t idle, uint32_t later, double age_s);

#endif
