// SPDX-License-Identifier: GPL-2.0-or-later
// The workers service knows which tasks are workers. When all of them have come they are enrolled, and other
// services can use them for their clients. Those of a job stay until it ends. If any is killed, the rest are
// dismissed as soon as nobody uses them, so that the next client starts a whole set.
#ifndef DWM_SERVICES_WORKERS_WORKERS_H
#define DWM_SERVICES_WORKERS_WORKERS_H

#include "services/owners/owners.h"

// The root's half.

typedef struct workers workers_t;

typedef struct {
    uint32_t node, task;
    int signal;       // that made the worker quit, or 0
    bool is_of_node;  // the node is lost with all its workers, and `task` means nothing
    const char *text; // such as "rank 3 on n2 died"
} workers_loss_t;

// All of it is optional.
typedef struct {
    // The workers are enrolled.
    void (*on_ready)(void *user);
    // None will be, for this reason.
    void (*on_failure)(void *user, const char *reason);
    void (*on_loss)(void *user, const workers_loss_t *loss);
    // For the user's eyes.
    void (*on_silence)(void *user, uint32_t node, uint32_t task, const char *text);
    // Whether it has a client that waits for them.
    bool (*is_waiting)(const void *user);
} workers_user_t;

workers_t *workers_create(root_t *root);
// There can be a few.
void workers_add_user(workers_t *workers, const workers_user_t *functions, void *user);

// As the first worker has said; until then they are for the step. Those of one client are for neither.
bool workers_are_for_step(const workers_t *workers);
bool workers_are_for_job(const workers_t *workers);
// Whether none will be enrolled again.
bool workers_are_closed(const workers_t *workers);
bool workers_have(const workers_t *workers, uint32_t node, uint32_t task);
uint32_t workers_count(const workers_t *workers);

// Begins a use of them, if they are enrolled and can serve one more client.
bool workers_take(workers_t *workers);
void workers_release(workers_t *workers, bool has_failed);
// Those of a job leave once nobody uses them, which may be at once.
void workers_retire(workers_t *workers);
// While anybody keeps them, they do not leave for a new set, since the root would end with them. Calls nest.
void workers_keep(workers_t *workers, bool is_kept);
// Dismisses those of one node, for good. That is no loss, and no reason for a new set.
void workers_release_node(workers_t *workers, uint32_t node);
// They leave now, whoever uses them.
void workers_dismiss(workers_t *workers);

// A node's half.
void workers_serve_node(node_t *node, lookout_t *lookout);
// Call it at each tick, for a worker's link. It counts the worker's silence, and kills one that has been
// stopped for too long. Returns whether it has.
bool workers_check_link(node_t *node, link_t *link, unsigned *silent_ticks);

#endif
