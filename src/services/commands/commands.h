// SPDX-License-Identifier: GPL-2.0-or-later
// The commands service runs the lists of `sdwm run`. Several runs can be open at once. The executors grant
// them slots and carry their orders and replies; each run's client decides which of its commands goes to
// which of its slots.
#ifndef DWM_SERVICES_COMMANDS_COMMANDS_H
#define DWM_SERVICES_COMMANDS_COMMANDS_H

#include "services/executors/executors.h"
#include "services/usage/usage.h"

typedef struct commands commands_t;

commands_t *commands_serve_root(root_t *root, workers_t *workers, executors_t *executors, usage_t *usage);
// Those that wait for the workers, or for their last commands, count too.
uint32_t commands_open_runs(const commands_t *commands);

#endif
