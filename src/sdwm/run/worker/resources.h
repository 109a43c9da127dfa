// SPDX-License-Identifier: GPL-2.0-or-later
// What a task sees of the CPUs, memory and GPUs that its job has on the node.
#ifndef DWM_SDWM_RUN_WORKER_RESOURCES_H
#define DWM_SDWM_RUN_WORKER_RESOURCES_H

#include "services/executors/messages.h"

// After gpus_prepare. `is_local` unless a launcher has started the task. The result lasts.
const task_resources_t *resources_find(bool is_local);
// Moves this process, and so its next commands, to those CPUs. An empty mask changes nothing.
void resources_bind(bytes_t mask);

#endif
