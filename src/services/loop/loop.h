// SPDX-License-Identifier: GPL-2.0-or-later
// The loop service. The root leases ranges of a loop's items to the nodes, and each node cuts its leases into
// packets for its tasks.
#ifndef DWM_SERVICES_LOOP_LOOP_H
#define DWM_SERVICES_LOOP_LOOP_H

#include "services/collective/program.h"
#include "services/collective/team.h"

void loop_serve_root(root_t *root, program_t *program, record_t *record);
void loop_serve_node(node_t *node, team_t *team);

#endif
