// SPDX-License-Identifier: GPL-2.0-or-later
// Lets another job of the same user lend its nodes to this one's commands. messages.h says how.
#ifndef DWM_SERVICES_LOANS_LOANS_H
#define DWM_SERVICES_LOANS_LOANS_H

#include "services/executors/executors.h"

// A root can be either borrower or lender.
void loans_serve_root(root_t *root, workers_t *workers, executors_t *executors, owners_t *owners);
void loans_serve_node(node_t *node);

#endif
