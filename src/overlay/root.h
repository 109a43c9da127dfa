// SPDX-License-Identifier: GPL-2.0-or-later
// The overlay as the root's half of a service sees it: who is a member, and messages to and from the nodes
// and the clients.
#ifndef DWM_OVERLAY_ROOT_H
#define DWM_OVERLAY_ROOT_H

#include "overlay/link.h"
#include "wire/launch.h"

typedef struct root root_t;

typedef enum {
    MEMBER_AWAITED,
    MEMBER_PRESENT,
    MEMBER_LEFT, // its tasks have ended
    MEMBER_LOST,
} member_state_t;

// A node of the step. Only the state is known before it joins.
typedef struct {
    member_state_t state;
    node_facts_t facts;
    uint32_t cpus;  // that its quota pays for, rounded up; 0 if unknown
    char *endpoint; // where other brokers can call it; NULL until it listens
    double joined_s;
} member_t;

// All of it is optional. Services hear of an event in the order in which they were added.
typedef struct {
    const route_t *from_nodes, *from_clients;
    const route_t *from_guests; // a broker's first word on a link of its own, which the function takes over
    void (*on_join)(void *owner, uint32_t id);
    void (*on_leave)(void *owner, uint32_t id);
    // `is_silent` if its host may be down, and not only its broker.
    void (*on_loss)(void *owner, uint32_t id, const char *why, bool is_silent);
    // While it watches: not all nodes will join, or a setting is wrong.
    void (*on_trouble)(void *owner, const char *reason);
    void (*on_client_close)(void *owner, uint32_t client);
    // These see each message before any route does, and return whether they have taken it.
    bool (*diverts_node)(void *owner, uint32_t id, const frame_t *frame);
    bool (*diverts_client)(void *owner, uint32_t client, const frame_t *frame);
    // Whether silent nodes must be noticed, which costs every broker a timer.
    bool (*wants_watch)(const void *owner);
    // Whether a root that a task has started must outlive that task.
    bool (*is_busy)(const void *owner);
    // The step is over. Returns whether it has failed.
    bool (*on_end)(void *owner);
} root_service_t;

// For the broker's main function.

// Takes over `listener`. `launch` must last.
root_t *root_open(reactor_t *reactor, const launch_t *launch, int listener);
void root_add_service(root_t *root, const root_service_t *service, void *owner);
// Whoever started it has ended, or has no more use for it.
void root_release(root_t *root);
// Call it after each step of the reactor. Returns false once the root has nothing more to do.
bool root_tend(root_t *root);
// Returns whether the step has failed.
bool root_end(root_t *root);

// For services.

reactor_t *root_reactor(const root_t *root);
const launch_t *root_launch(const root_t *root);
const step_t *root_step(const root_t *root);
const member_t *root_member(const root_t *root, uint32_t id);
uint32_t root_joined(const root_t *root);
uint32_t root_client_count(const root_t *root);
// After which a node is lost.
double root_silence_s(const root_t *root);

// These pass over whoever is not there, and call no service.
void root_send(root_t *root, uint32_t id, message_t message);
void root_send_parcel(root_t *root, uint32_t id, parcel_t *parcel);
void root_flood(root_t *root, message_t message);
void root_send_client(root_t *root, uint32_t client, message_t message);

// A client that reaches the root through a service. Returns its id. The second returns false for a message
// that is out of place.
uint32_t root_add_client(root_t *root, void (*send)(void *owner, const frame_t *frame), void *owner);
bool root_take_from_client(root_t *root, uint32_t client, const frame_t *frame);
// Hangs up on any client. Every service hears of that as of a close, before this returns.
void root_drop_client(root_t *root, uint32_t client);

// Lets clients call on an abstract socket. Returns false and errno on failure.
bool root_listen(root_t *root, const char *name);
void root_stop_listening(root_t *root);

// A host's switches, as in net/schedule.h: by Slurm's topology, or as they were last set. The id after the
// last node's is the root's own. The count grows with each change.
const char *root_place(const root_t *root, uint32_t id);
void root_set_place(root_t *root, uint32_t id, const char *place);
uint32_t root_place_changes(const root_t *root);
// Has the nodes find new parents, if their places have been set and differ.
void root_regroup(root_t *root);

#endif
