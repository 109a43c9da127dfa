// SPDX-License-Identifier: GPL-2.0-or-later
// A run is one call of `sdwm run`: a client with a list of commands. The root grants it slots, and the client
// sends orders to their workers. Each command that is accepted gets one last reply, unless its worker is
// lost. Slots are numbered node by node, from 0.
#ifndef DWM_SERVICES_COMMANDS_MESSAGES_H
#define DWM_SERVICES_COMMANDS_MESSAGES_H

#include "common/needs.h"
#include "wire/orders.h"

// Client to root.

typedef struct {
    uint32_t most_slots; // 0 for all
    uint32_t wanted_slots;
    bool is_task; // its output may lead to srun
    double timeout_s;
    const char *command, *folder; // its own, for the report
    bytes_t caller;               // a `run_caller`; or empty, and each worker goes by its own
    bool is_live;                 // as in a `run_setup`
    needs_t needs;                // of each command; with `asks`, the least that any has
    bool asks;                    // for a slot for each command, since their needs differ
    bool may_split;               // the tasks, to reach `most_slots`
} run_open_t;
MESSAGE(run_open, 128, most_slots, wanted_slots, is_task, is_live, timeout_s, needs.cpus, needs.mem_mib,
        needs.gpu_parts, needs.time_s, asks, may_split, command, folder, caller);

// How many slots it could keep busy.
typedef struct {
    uint32_t slots;
} run_want_t;
MESSAGE(run_want, 129, slots);

// For one command, as a grants_ask_t. The slot that answers it is not revoked when that command has ended.
typedef struct {
    uint32_t ticket;
    needs_t needs;
    uint32_t node;
    bool is_pinned;
    double floor;
} run_ask_t;
MESSAGE(run_ask, 180, ticket, needs.cpus, needs.mem_mib, needs.gpu_parts, needs.time_s, node, is_pinned,
        floor);

// Changes an ask's, unless that has been answered.
typedef struct {
    uint32_t ticket;
    double floor;
} run_floor_t;
MESSAGE(run_floor, 179, ticket, floor);

typedef struct {
    uint32_t ticket;
} run_withdraw_t;
MESSAGE(run_withdraw, 181, ticket);

// Its `run_orders` have the ticket of the slot's grant in place of the run.

// Whether it is to have no slots on this node.
typedef struct {
    uint32_t node;
    bool shuns;
} run_shun_t;
MESSAGE(run_shun, 130, node, shuns);

// It has taken so much of the replies.
typedef struct {
    uint64_t bytes;
} run_taken_t;
MESSAGE(run_taken, 132, bytes);

// The root writes a task's output in srun's place, since srun tells nobody if a write fails. One at a time.
typedef struct {
    uint8_t stream;
    bytes_t data;
} run_print_t;
MESSAGE(run_print, 133, stream, data);

// It will last long enough for the loss of a node to matter.
MESSAGE_WITHOUT_FIELDS(run_is_long, 134);

// Whether it has no slot, and reads no more of its list until it gets one. Another run may be writing that
// list.
typedef struct {
    bool is_on;
} run_starving_t;
MESSAGE(run_starving, 162, is_on);

// What is still running is ended.
typedef struct {
    bool is_whole;         // every command has had its last try
    uint8_t signal;        // that stopped it, or 0
    const char *set_aside; // nodes
    uint64_t failed;
    struct {
        uint64_t number;
        double run_s;
        uint32_t node;
        const char *command;
    } longest;
    struct {
        uint64_t measured;
        double total_bytes;
        bytes_t largest; // `run_peak`s
    } peaks;
    bytes_t tallies; // a `run_tally` for each node
} run_close_t;
MESSAGE(run_close, 135, is_whole, signal, set_aside, failed, longest.number, longest.run_s, longest.node,
        longest.command, peaks.measured, peaks.total_bytes, peaks.largest, tallies);

typedef struct {
    uint64_t number;
    const char *command, *node;
    uint64_t bytes;
} run_peak_t;
MESSAGE(run_peak, 222, number, command, node, bytes);

typedef struct {
    uint64_t commands;
    double cpu_s, run_s, run_squares; // of those
    double busy_s;                    // of its slots, with any, finished or not
    bytes_t busy, wasted;             // strips
} run_tally_t;
MESSAGE(run_tally, 136, commands, cpu_s, run_s, run_squares, busy_s, busy, wasted);

// Root to client.

// The run has begun.
typedef struct {
    double age_s;                           // from which the strips count
    double silence_s;                       // after which a node is lost
    const char *streams[WIRE_STREAM_COUNT]; // the names of those that the root prints for, or ""
    bytes_t nodes;                          // a `run_node` for each
    needs_t needs;                          // as it has said, or what its tasks have been split into
} run_roster_t;
MESSAGE(run_roster, 137, age_s, silence_s, streams[0], streams[1], needs.cpus, needs.mem_mib, needs.gpu_parts,
        needs.time_s, nodes);

// One that is added later comes by itself, and its slots have the next numbers.
typedef struct {
    const char *name;
    uint32_t tasks; // the run's slots there, which may be none
    double speed;
    uint32_t cpus; // that its quota pays for, rounded up; 0 if unknown
    needs_t size;  // the most that one command can have; its time is what a lent node has left, and else 0
    bool is_lent;
} run_node_t;
MESSAGE(run_node, 138, name, tasks, speed, cpus, size.cpus, size.mem_mib, size.gpu_parts, size.time_s,
        is_lent);

// A closed node gets no commands: it is being drained, has been given back, or has no task left.
typedef struct {
    uint32_t node;
    bool is_closed;
} run_closure_t;
MESSAGE(run_closure, 182, node, is_closed);

typedef struct {
    bytes_t changes; // `run_grant`s
} run_grants_t;
MESSAGE(run_grants, 139, changes);

typedef struct {
    uint32_t slot;
    bool is_granted;
    uint32_t ticket;
} run_grant_t;
MESSAGE(run_grant, 140, slot, is_granted, ticket);

// These orders have come too late for their grant.
typedef struct {
    uint32_t slot;
    bytes_t orders;
    uint32_t ticket;
} run_refused_t;
MESSAGE(run_refused, 141, slot, ticket, orders);

typedef struct {
    uint32_t node, task;
    bool is_of_node;
    uint8_t signal; // that made the worker quit; 0 if it has died
} run_loss_t;
MESSAGE(run_loss, 143, node, task, is_of_node, signal);

// A worker that was forked for the slot is gone with its commands, and so is the grant. The slot may be
// granted again.
typedef struct {
    uint32_t slot, ticket;
    uint8_t signal;
} run_slot_loss_t;
MESSAGE(run_slot_loss, 183, slot, ticket, signal);

typedef struct {
    uint32_t node;
    bool is_needed; // by its owner
} run_owner_t;
MESSAGE(run_owner, 144, node, is_needed);

typedef struct {
    int32_t error; // an errno, or 0
} run_printed_t;
MESSAGE(run_printed, 145, error);

// Before any grant: it must close without having run anything.
typedef struct {
    const char *reason;
} run_veto_t;
MESSAGE(run_veto, 164, reason);

// A long report comes in parts, of which the `run_closed` has the last.
typedef struct {
    bytes_t json;
} run_report_part_t;
MESSAGE(run_report_part, 165, json);

// None of its commands runs any more. The client delivers the report, so that it goes where the user expects.
typedef struct {
    bool is_printed;
    const char *pattern;
    bool loses_report; // the root is to save the step's, and will fail
    bytes_t report;    // JSON; empty if there is none
} run_closed_t;
MESSAGE(run_closed, 146, is_printed, pattern, loses_report, report);

#endif
