// SPDX-License-Identifier: GPL-2.0-or-later
// A worker's link to its node's broker.
#ifndef DWM_SDWM_CLIENT_ENROLMENT_H
#define DWM_SDWM_CLIENT_ENROLMENT_H

#include "libdwm/start.h"
#include "overlay/link.h"
#include "services/workers/messages.h"

typedef struct {
    link_t *link; // NULL once the worker is to end
    bool is_dismissed, has_failed;
    worker_welcome_t welcome;
    const route_t *routes; // for what the clients ask
} enrolment_t;

// Under srun --mpi=none without the plugin, a task can do nothing but end, and its client then tries PMIx.
bool enrolment_lacks_brokers(void);
// Finds the task's place, and starts its brokers if the plugin has not. With `local_tasks`, it forks that
// many tasks on this machine, and returns in each.
start_t enrolment_find_place(uint32_t local_tasks);

// Calls the node's broker. The functions get `enrolment` as their owner. A failure is told on standard error.
void enrolment_dial(enrolment_t *enrolment, reactor_t *reactor, const start_t *place, const route_t *routes);
// Then, for a task. `name` is for the root to listen on, or "". `news` is sent first, unless it is NULL.
void enrolment_attach(enrolment_t *enrolment, const start_t *place, workers_lifetime_t lifetime,
                      const char *name, const message_t *news);

#endif
