// SPDX-License-Identifier: GPL-2.0-or-later
// A run is one call of `sdwm run`: a client with a list of commands. The root grants it slots, and the client
// sends orders to their workers. Each command that is accepted gets one last reply, unless its worker is
// lost. Slots are numbered as in sched/slots.h.
#ifndef DWM_SERVICES_COMMANDS_MESSAGES_H
#define DWM_SERVICES_COMMANDS_MESSAGES_H

#include "services/executors/messages.h"

// Client to root.

typedef struct {
    uint32_t most_slots; // 0 for all
    uint32_t wanted_slots;
    bool is_task; // its output may lead to srun
    double timeout_s;
    const char *command, *folder; // its own, for the report
    bytes_t caller;               // a `run_caller`; or empty, and each worker goes by its own
} run_open_t;
MESSAGE(run_open, 128, most_slots, wanted_slots, is_task, timeout_s, command, folder, caller);

// How many slots it could keep busy.
typedef struct {
    uint32_t slots;
} run_want_t;
MESSAGE(run_want, 129, slots);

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
    double busy_s;                    // with any, finished or not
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
} run_roster_t;
MESSAGE(run_roster, 137, age_s, silence_s, streams[0], streams[1], nodes);

typedef struct {
    const char *name;
    uint32_t tasks;
    double speed;
    uint32_t cpus; // that its quota pays for, rounded up; 0 if unknown
} run_node_t;
MESSAGE(run_node, 138, name, tasks, speed, cpus);

typedef struct {
    bytes_t changes; // `run_grant`s
} run_grants_t;
MESSAGE(run_grants, 139, changes);

typedef struct {
    uint32_t slot;
    bool is_granted;
} run_grant_t;
MESSAGE(run_grant, 140, slot, is_granted);

// These orders have come too late for their grant.
typedef struct {
    uint32_t slot;
    bytes_t orders;
} run_refused_t;
MESSAGE(run_refused, 141, slot, orders);

typedef struct {
    uint32_t node, task;
    bool is_of_node;
    uint8_t signal; // that made the worker quit; 0 if it has died
} run_loss_t;
MESSAGE(run_loss, 143, node, task, is_of_node, signal);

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
