// SPDX-License-Identifier: GPL-2.0-or-later
// The life of a task that is a worker: how it sets itself up, and what it sees to before it exits.
#ifndef DWM_SDWM_RUN_WORKER_TASK_H
#define DWM_SDWM_RUN_WORKER_TASK_H

#include "libdwm/start.h"
#include "services/workers/messages.h"

// Call it before the task finds its place. `local_tasks` is 0 for the tasks of a step.
void task_prepare(uint32_t local_tasks);
// `name` is for the root to listen on. `own_caller` stands in for runs that describe none.
_Noreturn void task_serve(const start_t *place, workers_lifetime_t lifetime, const char *name,
                          bytes_t own_caller);

#endif
