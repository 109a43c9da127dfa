// SPDX-License-Identifier: GPL-2.0-or-later
// The broadcast service carries bytes from one source to every attached task. Packets go from node to node
// along a schedule, which is made anew after a loss. Small broadcasts go down the brokers' tree instead, as
// do those of nodes that cannot call each other.
#ifndef DWM_SERVICES_BCAST_BCAST_H
#define DWM_SERVICES_BCAST_BCAST_H

#include "services/collective/program.h"

void bcast_serve_root(root_t *root, program_t *program, const owners_t *owners);
void bcast_serve_node(node_t *node);

#endif
