// SPDX-License-Identifier: GPL-2.0-or-later
// The pool service. A pool's packets go from task to task and from peer to peer, and the root sees when none
// is left.
#ifndef DWM_SERVICES_POOL_POOL_H
#define DWM_SERVICES_POOL_POOL_H

#include "services/collective/program.h"
#include "services/collective/team.h"

void pool_serve_root(root_t *root, program_t *program);
void pool_serve_node(node_t *node, team_t *team);

#endif
