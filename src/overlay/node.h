// SPDX-License-Identifier: GPL-2.0-or-later
// The overlay as a node's half of a service sees it: the stream to the root, and the links to the node's
// tasks.
#ifndef DWM_OVERLAY_NODE_H
#define DWM_OVERLAY_NODE_H

#include "overlay/link.h"
#include "wire/launch.h"

typedef struct node node_t;

// All of it is optional. Services hear of an event in the order in which they were added. A task is named by
// its local id.
typedef struct {
    const route_t *from_root, *from_tasks;
    const route_t *from_guests;  // a broker's first word on a link of its own, which the function takes over
    const route_t *from_callers; // likewise for a process on this node that is neither a task nor a client
    void (*on_task_close)(void *owner, uint32_t task);
    // It has taken all that was queued for it.
    void (*on_task_drained)(void *owner, uint32_t task);
    // The launcher has seen a task exit, whether that was attached or not.
    void (*on_exit)(void *owner, uint32_t rank);
    // The node is about to take leave of the root. This is the last chance to send.
    void (*on_leave)(void *owner);
    // Tasks can no longer attach.
    void (*on_trouble)(void *owner, const char *reason);
    void (*on_root_loss)(void *owner, const char *reason);
    // Whether any service here or at the root wants a watch has changed; and the ticks while one does.
    void (*on_watch)(void *owner, bool is_on);
    void (*on_tick)(void *owner);
    bool (*wants_watch)(const void *owner);
    // Whether it still has something to tell the root, or a task to serve.
    bool (*is_busy)(const void *owner);
} node_service_t;

// For the broker's main function.

// Takes over `listener`, on which tasks and clients call. `launch` must last.
node_t *node_open(reactor_t *reactor, const launch_t *launch, int listener);
void node_add_service(node_t *node, const node_service_t *service, void *owner);
void node_note_exit(node_t *node, uint32_t rank);
// Whoever started it has ended, or has no more use for it.
void node_release(node_t *node);
// Call it after each step of the reactor. Returns false once the node has left.
bool node_tend(node_t *node);

// For services.

reactor_t *node_reactor(const node_t *node);
const launch_t *node_launch(const node_t *node);
const step_t *node_step(const node_t *node);
double node_tick_s(const node_t *node);
// The number of ticks for which the node may be silent before the root gives it up.
unsigned node_silence_ticks(const node_t *node);

// It calls no service.
void node_send(node_t *node, message_t message);
// Tells the root the node's speed and load, if they have changed.
void node_refresh_figures(node_t *node);

// Acts as if the root were lost, so that the node's tasks and clients give up their work.
void node_give_up(node_t *node, const char *reason);

// NULL unless the task is attached.
link_t *node_task_link(const node_t *node, uint32_t task);
uint32_t node_task_rank(const node_t *node, uint32_t task);
// Lets it go, so that a later program of the task can attach. Every service hears of that as of a close,
// before this returns, so the caller forgets the task first.
void node_detach_task(node_t *node, uint32_t task);

// Where other brokers can call this one; "" in a step of one node. The first call listens, and tells the
// root. Returns NULL and errno on failure.
const char *node_endpoint(node_t *node);
// Until this, callers wait.
void node_admit_guests(node_t *node);

#endif
