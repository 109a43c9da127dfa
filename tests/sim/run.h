// SPDX-License-Identifier: GPL-2.0-or-later
// The run in progress, shared by run.c, node.c and root.c.
#ifndef DWM_SIM_RUN_H
#define DWM_SIM_RUN_H

#include "events.h"
#include "overlay/route.h"
#include "sim.h"
#include "wire/call.h"
#include "wire/launch.h"

typedef struct {
    const sim_world_t *world;
    sim_node_t *nodes; // with times that count from the start of this loop
    step_t step;
    wire_call_t call;
    events_t events;
    double now_s;
    uint64_t random;
    double (*arrival_s)[2]; // of the last message to each node, and from it
    uint64_t total;         // of the loop's one reduction
    sim_result_t result;
} run_t;

extern run_t run;

// run.c

// What a packet adds to the total. The terms of adjacent packets cancel, so the total is that of one packet
// with all the items if each item counts once; and otherwise with a chance of 2^-64.
uint64_t run_checksum(int64_t lo, int64_t hi);
void run_fail(const char *error);
// Sends a message, in order. Only those of the loop service have a body; for others `message` is NULL.
void run_send(uint32_t node, bool to_root, void (*arrive)(event_t *event), const message_t *message);
// Hands an event's message to a service. Returns whether that has taken it.
bool run_deliver(const event_t *event, const route_t *routes, void *service);

// node.c
void nodes_create(void);
void nodes_begin(void);
void nodes_destroy(void);
void node_on_lease(event_t *event);
void node_on_stop(event_t *event);

// root.c
void root_create(void);
void root_begin(void);
void root_destroy(void);
void root_on_progress(event_t *event);
void root_on_lost_task(event_t *event);

// loop_node.c and loop_root.c. A broker keeps its services until it exits, so they cannot free themselves.
void loop_free_node(void *service);
void loop_free_root(void *service);

#endif
