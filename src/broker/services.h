// SPDX-License-Identifier: GPL-2.0-or-later
// Puts the services on the overlay. The script's broker is not on it, so main adds the call to that.
#ifndef DWM_BROKER_SERVICES_H
#define DWM_BROKER_SERVICES_H

#include "overlay/node.h"
#include "services/executors/executors.h"
#include "services/usage/usage.h"
#include "services/workers/workers.h"

typedef struct {
    usage_t *usage;
    workers_t *workers;
    executors_t *executors;
} services_t;

// `command` is that of srun, or of the program that has started the root.
services_t *services_add_to_root(root_t *root, const char *command);
// After root_end. Runs that have had reports of their own leave the step none. Returns as
// usage_report_step does.
bool services_report(const services_t *services, bool has_failed);

// Returns NULL if the node measures nothing.
metering_t *services_add_to_node(node_t *node);

#endif
