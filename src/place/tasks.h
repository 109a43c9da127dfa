// SPDX-License-Identifier: GPL-2.0-or-later
// Shares a job's tasks among the nodes that it has got, so that the fast ones have the most.
#ifndef DWM_PLACE_TASKS_H
#define DWM_PLACE_TASKS_H

#include "place/place.h"

typedef struct {
    const place_node_t *node;
    uint16_t room_cpus;
    uint16_t task_cpus;   // how many of the node's CPUs a task takes
    uint16_t least_tasks; // that the job must have there
    uint16_t tasks;
} place_share_t;

// After place_choose: moves tasks to faster nodes of the same tier, as far as those have room and keep their
// speed. Returns whether it moved any. The shares stay in the order of their nodes.
bool place_share_tasks(const place_t *place, place_share_t *shares, size_t count);

#endif
