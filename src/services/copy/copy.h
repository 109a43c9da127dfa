// SPDX-License-Identifier: GPL-2.0-or-later
// The copy service carries what `sdwm bcast` and its workers say to each other. The file's bytes are a
// broadcast.
#ifndef DWM_SERVICES_COPY_COPY_H
#define DWM_SERVICES_COPY_COPY_H

#include "services/workers/workers.h"

void copy_serve_root(root_t *root, workers_t *workers);
void copy_serve_node(node_t *node);

#endif
