// SPDX-License-Identifier: GPL-2.0-or-later
// Makes one picture of a node from what its tasks see, and knows which real CPUs and GPUs the root's numbers
// stand for. It has no I/O.
#ifndef DWM_SERVICES_EXECUTORS_LAYOUT_H
#define DWM_SERVICES_EXECUTORS_LAYOUT_H

#include "services/executors/messages.h"

typedef struct layout layout_t;

typedef struct {
    unsigned online;                   // CPUs
    unsigned (*core_of)(unsigned cpu); // the same number for the threads of a core
} layout_machine_t;

// `tasks` has NULL for those that have said nothing, but not for all.
layout_t *layout_create(const task_resources_t *const *tasks, uint32_t count, layout_machine_t machine);
// Takes NULL.
void layout_destroy(layout_t *layout);

const executor_offer_t *layout_offer(const layout_t *layout);
bool layout_reaches(const layout_t *layout, uint32_t task, gpuset_t gpus);
// For a worker that was forked from that task. The result's mask lies in `mask`.
worker_binding_t layout_bind(const layout_t *layout, uint32_t task, binding_t binding,
                             uint8_t mask[EXECUTOR_MASK_BYTES]);
// Likewise for the task's own. The mask is empty unless Slurm has left the binding to DWM.
worker_binding_t layout_bind_share(const layout_t *layout, uint32_t task, uint8_t mask[EXECUTOR_MASK_BYTES]);

#endif
