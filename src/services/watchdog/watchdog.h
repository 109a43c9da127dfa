// SPDX-License-Identifier: GPL-2.0-or-later
// The watchdog service ties the queue to the script that uses it. It has only a root half, which starts the
// process that wire/watchdog.h describes. Outside Slurm, where no job's end does, it also ends the brokers.
#ifndef DWM_SERVICES_WATCHDOG_WATCHDOG_H
#define DWM_SERVICES_WATCHDOG_WATCHDOG_H

#include "services/queue/queue.h"
#include "services/workers/workers.h"

// Does nothing unless the brokers are those of a job or of a login session.
void watchdog_serve_root(root_t *root, workers_t *workers, queue_t *queue);

#endif
