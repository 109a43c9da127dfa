// SPDX-License-Identifier: GPL-2.0-or-later
// A node broker's state, shared by its four files.
#ifndef DWM_BROKER_NODE_H
#define DWM_BROKER_NODE_H

#include "broker/broker.h"
#include "broker/gate.h"
#include "broker/link.h"
#include "broker/tree_shape.h"
#include "sched/sched.h"
#include "wire/call.h"

typedef struct node node_t;

typedef struct {
    node_t *node;
    link_t *link; // NULL outside dwm_init ... dwm_finalize
    uint32_t rank;
    bool entered;
    uint64_t items; // in the packet that it is running; 0 if it is waiting
    double since_s;
} task_t;

typedef struct {
    char endpoint[WIRE_TEXT_BYTES];
    int listener;
    gate_t *gate;
    bool planned, has_parent, dialled, paused;
    link_t *parent, *children[TREE_FANOUT];
    uint32_t child_count, children_wanted;
} tree_t;

typedef struct {
    bool running, single;
    uint64_t number, leases_seen;
    sched_range_t unstarted;
    uint64_t packet_items;
    struct event *expiry;
    uint32_t *idle, idle_count; // local ids of the tasks that wait

    // Not yet told to the root.
    uint64_t items, results;
    double busy_s;
} loop_t;

struct node {
    struct event_base *base;
    const options_t *options;
    link_t *root;
    bool leaving, failed, user_knows;
    char trouble[WIRE_TEXT_BYTES], failure[WIRE_TEXT_BYTES];

    task_t *tasks; // by local id
    bool open;
    wire_call_t call;
    uint32_t entered;
    bool forwarded; // the root knows that all have entered

    tree_t tree;
    loop_t loop;
};

// node.c: the link to the root, and the lifeline.

// Tells the root why no program can finish. Only the root knows whether one has yet to.
void node_trouble(node_t *node, const char *format, ...) __attribute__((format(printf, 2, 3)));

// node_tasks.c: the local tasks and their collective calls.
void tasks_listen(node_t *node);
// Passes a call to the root once all tasks are in it and, after dwm_init, the tree stands.
void tasks_forward_call(node_t *node);
bool tasks_release(node_t *node, wire_reader_t *body);
void tasks_send(node_t *node, const link_t *except, wire_type_t type, const wire_reader_t *body);

// node_tree.c: the links to other nodes, which carry broadcasts and results.
void tree_listen(node_t *node);
void tree_plan(node_t *node, bool has_parent, uint32_t children);
// With "", asks the root for the endpoint.
void tree_dial_parent(node_t *node, const char *endpoint);
bool tree_stands(const node_t *node);
// Passes on WIRE_DATA or WIRE_RESULT, and refuses other types.
bool tree_route(void *node, link_t *from, wire_type_t type, wire_reader_t *body);
// Stops reading from the senders of results while the way to rank 0 is congested, and resumes after.
void tree_regulate(void *node);

// node_loop.c: turns leases into packets.
void loop_begin(node_t *node);
bool loop_lease(node_t *node, wire_reader_t *body);
bool loop_next(task_t *task, wire_reader_t *body);
void loop_end(node_t *node);

#endif
