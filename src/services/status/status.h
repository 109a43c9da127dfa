// SPDX-License-Identifier: GPL-2.0-or-later
// The status service follows the job's runs and its queue, and answers `sdwm status`. It has only a root
// half.
#ifndef DWM_SERVICES_STATUS_STATUS_H
#define DWM_SERVICES_STATUS_STATUS_H

#include "services/queue/queue.h"
#include "services/workers/workers.h"

void status_serve_root(root_t *root, workers_t *workers, queue_t *queue);

#endif
