// SPDX-License-Identifier: GPL-2.0-or-later
// The commands service runs the lists of `sdwm run`. Several runs can be open at once. The root shares the
// slots among them and carries their orders and replies; each run's client decides which of its commands goes
// to which of its slots.
#ifndef DWM_SERVICES_COMMANDS_COMMANDS_H
#define DWM_SERVICES_COMMANDS_COMMANDS_H

#include "services/usage/usage.h"
#include "services/workers/workers.h"

void commands_serve_root(root_t *root, workers_t *workers, owners_t *owners, usage_t *usage);

#endif
