// SPDX-License-Identifier: GPL-2.0-or-later
// A task of the run: runs the commands that the dispatcher sends, one at a time.
#ifndef DWM_SDWM_RUN_WORKER_H
#define DWM_SDWM_RUN_WORKER_H

#include "libdwm/mailbox.h"
#include "libdwm/start.h"

// Finds the task's place, and starts its brokers if the plugin has not. With `local_tasks`, it forks that
// many tasks on this machine, and returns in each.
start_t worker_find_place(uint32_t local_tasks);

// Only rank 0's `dispatcher` counts.
_Noreturn void worker_serve(const start_t *place, mailbox_address_t dispatcher, double timeout_s);

#endif
