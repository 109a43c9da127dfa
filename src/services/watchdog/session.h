// SPDX-License-Identifier: GPL-2.0-or-later
// Outside Slurm, the commands of one login session share a set of brokers. This finds when they can go.
#ifndef DWM_SERVICES_WATCHDOG_SESSION_H
#define DWM_SERVICES_WATCHDOG_SESSION_H

#include "overlay/root.h"
#include "services/queue/queue.h"

// Calls `on_idle` when they can. Results that no wait has taken are kept while `leader` lives, which may be
// 0.
void session_watch(root_t *root, const queue_t *queue, pid_t leader, void (*on_idle)(void *owner),
                   void *owner);

#endif
