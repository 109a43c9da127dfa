// SPDX-License-Identifier: GPL-2.0-or-later
// A node's executor.
#ifndef DWM_SERVICES_EXECUTORS_NODE_H
#define DWM_SERVICES_EXECUTORS_NODE_H

#include "overlay/node.h"

// Add it before the workers service, so that its offer is at the root when the workers are enrolled.
void executors_serve_node(node_t *node);

#endif
