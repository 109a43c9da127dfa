// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the nodes that nothing uses or will need, for --shrink. It has only a root half.
#ifndef DWM_SERVICES_SHRINK_SHRINK_H
#define DWM_SERVICES_SHRINK_SHRINK_H

#include "services/commands/commands.h"
#include "services/executors/executors.h"
#include "services/queue/queue.h"

void shrink_serve_root(root_t *root, workers_t *workers, executors_t *executors, const commands_t *commands,
                       const queue_t *queue);

#endif
