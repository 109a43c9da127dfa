// SPDX-License-Identifier: GPL-2.0-or-later
// Starts the workers, as the child that launch.h watches.
#ifndef DWM_SDWM_RUN_WORKERS_H
#define DWM_SDWM_RUN_WORKERS_H

#include "sdwm/run/options.h"

// The start of --worker-of's value, which says where the workers are.
#define WORKERS_IN_STEP "step:"
#define WORKERS_HERE "here:"

// A step over the allocation, or with `local_tasks` that many workers on this machine.
void workers_start(const options_t *options, const char *dispatcher, uint32_t local_tasks);

#endif
