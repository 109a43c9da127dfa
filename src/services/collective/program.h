// SPDX-License-Identifier: GPL-2.0-or-later
// The collective service runs a libdwm program: its collective calls, the results, bounds and reductions of
// its works, and what it can do without. This is the root's half, as the services for loops, pools and
// broadcasts see it. Each of them serves one kind of call.
#ifndef DWM_SERVICES_COLLECTIVE_PROGRAM_H
#define DWM_SERVICES_COLLECTIVE_PROGRAM_H

#include "services/usage/usage.h"
#include "wire/call.h"

typedef struct program program_t;

// All of it is optional.
typedef struct {
    // All nodes are in such a call. If it cannot begin yet, call program_release_if_due when it can.
    bool (*is_ready)(void *owner);
    // The nodes have been released.
    void (*begin)(void *owner, const wire_call_t *call);
    // At any time: a node has lost a task or all of them, or has begun or ended a rest.
    void (*on_change)(void *owner, uint32_t id);
    // The program has failed, and the nodes have been told. It may add to the message.
    void (*on_failure)(void *owner, char detail[WIRE_TEXT_BYTES]);
} program_kind_t;

typedef struct {
    uint32_t tasks;       // that are alive
    bool is_gone;         // it has no more part in the program
    bool is_parting;      // it is about to go, and takes no more packets
    bool rests;           // for its owner
    uint64_t least_items; // in the current loop, of all its tasks together
} program_node_t;

typedef struct {
    bool is_open, is_over;
    wire_call_t call;
    double started_s;
} program_work_t;

program_t *program_create(root_t *root, owners_t *owners, record_t *record);
void program_add_kind(program_t *program, wire_call_kind_t kind, const program_kind_t *functions,
                      void *owner);

const program_node_t *program_node(const program_t *program, uint32_t id);
const program_work_t *program_work(const program_t *program);
// False once nothing that the node says counts any more.
bool program_heeds(const program_t *program, uint32_t id);
// The node of the rank from which the last broadcast comes.
uint32_t program_source(const program_t *program);
uint32_t program_resting(const program_t *program);

void program_release_if_due(program_t *program);
// Stops the clock, and tells the nodes to take no more packets.
void program_stop_work(program_t *program);
// Returns false if they are not those of the open work.
bool program_add_values(program_t *program, bytes_t values);
// Delivers the node's staged results and bound, or drops them.
void program_settle_results(program_t *program, uint32_t id, bool counts);
// All that is left of the work is held by someone, so packets must not stay stuck on resting nodes.
void program_recall(program_t *program);
void program_note_parting(program_t *program, uint32_t id);
// A node has had to ask the root for a peer's address.
void program_note_wireup_by_root(program_t *program);

static inline bool program_runs(const program_t *program, wire_call_kind_t kind)
{
    const program_work_t *work = program_work(program);
    return work->is_open && !work->is_over && work->call.kind == kind;
}

#endif
