// SPDX-License-Identifier: GPL-2.0-or-later
// A node's workers beyond its tasks. A task's guard forks them when they are first needed, and they stay for
// as long as that task's own worker.
#ifndef DWM_SERVICES_WORKERS_FORKS_H
#define DWM_SERVICES_WORKERS_FORKS_H

#include "overlay/node.h"

typedef struct forks forks_t;
typedef struct forked forked_t;

typedef struct {
    const route_t *routes;     // for what they say; the sender is the worker's number
    const route_t *of_retired; // likewise once the number may be another's. The rest is dropped.
    // It has gone, or has not come. It is freed after this. The signal is the one that made it quit, or 0.
    void (*on_end)(void *owner, uint32_t number, int signal);
} forks_handler_t;

forks_t *forks_serve(node_t *node, const forks_handler_t *handler, void *owner);
// The task must be attached.
forked_t *forks_start(forks_t *forks, uint32_t task, uint32_t number);

uint32_t forked_task(const forked_t *forked);
// Its task has gone, so it is about to end too.
bool forked_is_leaving(const forked_t *forked);
// It waits until the worker has come.
void forked_send(forked_t *forked, message_t message);
void forked_pause(forked_t *forked, bool is_paused);
// Sends it away. Its end is not told.
void forked_retire(forked_t *forked);

#endif
