// SPDX-License-Identifier: GPL-2.0-or-later
// The ledger of a job's CPUs, memory and GPUs: what each node has, and what is booked. Pure: the caller
// supplies the time.
//
// Nothing is booked twice. Only the shares of a node's tasks may overlap, in GPUs, as Slurm has laid them
// out. A request that has waited long has room set aside for it on a node, which others can then no longer
// fill. To find, book and release cost the logarithm of the number of nodes.
#ifndef DWM_SCHED_CAPACITY_H
#define DWM_SCHED_CAPACITY_H

#include "sched/needs.h"

#define CAPACITY_NO_NODE UINT32_MAX

enum {
    CAPACITY_MOST_WORKERS = 16384 // on one node
};

typedef struct capacity capacity_t;

typedef struct {
    gpuset_t gpus;  // of its share
    gpuset_t reach; // the GPUs of any booking are all in one task's reach
} capacity_task_t;

typedef struct {
    double speed;           // of one CPU, above 0
    double end_s;           // when it must be given back; may be INFINITY
    uint32_t cpus, threads; // the second are those of one core, which are neighbours
    uint32_t mem_mib, gpus;
    uint32_t tasks,
        task_cpus; // task T has so many CPUs from T × `task_cpus`, and an equal part of the memory
    const capacity_task_t *shares; // by task; NULL if there are no GPUs. The ledger makes a copy.
} capacity_node_t;

typedef enum {
    BOOKING_ACTIVE,
    BOOKING_PAUSED,
    BOOKING_RESUMING,
} booking_state_t;

// The caller may read it, and set the owner.
typedef struct booking {
    void *owner;
    uint32_t node;
    uint32_t worker; // the task whose share it is; or else the node's lowest free number beyond the tasks'
    needs_t needs;
    booking_state_t state;
    uint32_t mem_mib;
    gpuset_t gpus;
    struct booking *next_resuming; // on its node
    uint32_t cpu_count;
    uint16_t cpus[];
} booking_t;

// What somebody wants. All but the needs are optional.
typedef struct capacity_request {
    needs_t needs;
    bool (*avoids)(const void *owner, uint32_t node);
    bool (*is_full)(const void *owner, uint32_t node); // for now, and for reasons of the owner's
    const void *owner;

    // The ledger's own.
    double since_s;
    uint32_t reserved; // nodes
    struct capacity_entry *first_reserved;
} capacity_request_t;

// NULL if memory runs out.
capacity_t *capacity_create(void);
// Frees its bookings too. Takes NULL.
void capacity_destroy(capacity_t *capacity);

// Nodes are numbered in the order in which they are added. Returns false if memory runs out.
bool capacity_add_node(capacity_t *capacity, const capacity_node_t *node);
uint32_t capacity_node_count(const capacity_t *capacity);
const capacity_node_t *capacity_node(const capacity_t *capacity, uint32_t node);
// A closed node keeps its bookings, and gets no more.
void capacity_set_open(capacity_t *capacity, uint32_t node, bool is_open);
// Its share is not booked as a task's any more.
void capacity_lose_task(capacity_t *capacity, uint32_t node, uint32_t task);
// Of the node's workers, those from this number on have no booking.
uint32_t capacity_workers(const capacity_t *capacity, uint32_t node);
// NULL if that worker has none.
booking_t *capacity_booking(const capacity_t *capacity, uint32_t node, uint32_t worker);

// How many such commands a node like this can run at once.
uint32_t capacity_places(const capacity_node_t *node, needs_t needs);
// The latest end among the open nodes that could run the request if nothing else were booked; or -INFINITY.
double capacity_latest_end_s(capacity_t *capacity, const capacity_request_t *request);
// Returns NULL if there is such a node for these needs. Otherwise it puts the reason in `text`.
const char *capacity_misfit(capacity_t *capacity, needs_t needs, char *text, size_t size);

// Whether the node has room for the request now, and the time to run it.
bool capacity_has_room(const capacity_t *capacity, const capacity_request_t *request, uint32_t node,
                       double now_s);
// Whether it would have on the booking's node, if that booking were released.
bool capacity_has_room_without(capacity_t *capacity, const capacity_request_t *request,
                               const booking_t *booking, double now_s);
// The fastest node that has, or CAPACITY_NO_NODE. Among equals, each gets one task's share before any gets a
// second, while other needs fill one node before the next, which leaves room for large ones.
uint32_t capacity_find(capacity_t *capacity, const capacity_request_t *request, double now_s);
// Only where there is room. What was set aside for the request is free again. NULL if memory runs out.
booking_t *capacity_book(capacity_t *capacity, capacity_request_t *request, uint32_t node);
void capacity_release(capacity_t *capacity, booking_t *booking);

// Whether any open node will have room for these needs once its active bookings are released. This visits
// every node.
bool capacity_can_drain(const capacity_t *capacity, needs_t needs);
// Sets room aside on one more node, and returns that; or CAPACITY_NO_NODE. It may take the place of a request
// that has not waited since as early. This visits every node.
uint32_t capacity_reserve(capacity_t *capacity, capacity_request_t *request, double since_s, double now_s);
// Call it before a request changes or goes.
void capacity_withdraw(capacity_t *capacity, capacity_request_t *request);

// Its command waits for others. They may use its CPUs meanwhile, and all of a task's share.
void capacity_pause(capacity_t *capacity, booking_t *booking);
// It wants the same back, which nobody can book from now on. It is active again as soon as all of that is
// free, which may be at once, or in a later call that frees something on its node.
// A task's share comes back without the memory and GPUs that others have booked and will not soon release.
void capacity_resume(capacity_t *capacity, booking_t *booking);
// Those whose commands are not paused.
uint64_t capacity_active(const capacity_t *capacity);
// Whether the first must end or pause before the second, which is resuming, can go on.
bool capacity_is_in_way(const booking_t *booking, const booking_t *resuming);

#endif
