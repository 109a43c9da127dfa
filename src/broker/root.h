// SPDX-License-Identifier: GPL-2.0-or-later
// The root broker's state, shared by its three files.
#ifndef DWM_BROKER_ROOT_H
#define DWM_BROKER_ROOT_H

#include "broker/broker.h"
#include "broker/link.h"
#include "sched/sched.h"
#include "wire/call.h"

typedef struct root root_t;

// A node, as the root sees it.
typedef struct {
    root_t *root;
    link_t *link; // NULL before it joins and after it leaves
    char *name;   // NULL before it joins
    char *endpoint;
    uint32_t tasks, first_rank;
    double speed, load, usable;
    bool entered;

    // In the current loop.
    uint64_t leases;
    uint32_t idle_tasks; // waiting for a lease

    // In all loops.
    uint64_t items;
    double busy_s;
} member_t;

struct root {
    struct event_base *base;
    const options_t *options;
    member_t *members; // by node id
    uint32_t joined;
    struct event *join_deadline;
    double started_s;

    bool open; // between a dwm_init and its dwm_finalize
    bool failed;
    char trouble[WIRE_TEXT_BYTES];
    wire_call_t call;
    uint32_t entered;
    wire_wireup_t wireup;
    uint32_t top; // the node of rank 0, and so the top of the tree

    sched_t *sched; // NULL outside a loop
    struct event *retry;
    uint64_t loops, results;
    double loop_started_s, loops_s;
};

// root.c: members and collective calls.

// Notes why no program can finish. That is an error as soon as one is open.
void root_trouble(root_t *root, const char *format, ...) __attribute__((format(printf, 2, 3)));

// root_loop.c: leases.
void root_loop_begin(root_t *root);
bool root_loop_progress(member_t *member, wire_reader_t *body);
// Stops the loop's clock and its leases, whether or not it is finished.
void root_loop_end(root_t *root);

// root_report.c
void root_report(const root_t *root);

#endif
