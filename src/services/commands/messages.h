// SPDX-License-Identifier: GPL-2.0-or-later
// A run is one call of `sdwm run`: a client with a list of commands. The root grants it slots, and the client
// sends orders to their workers. Each command that is accepted gets one last reply, unless its worker is
// lost. Slots are numbered as in sched/slots.h.
#ifndef DWM_SERVICES_COMMANDS_MESSAGES_H
#define DWM_SERVICES_COMMANDS_MESSAGES_H

#include "wire/protocol.h"

enum {
    STREAM_OUT,
    STREAM_ERR,
    STREAMS,
};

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

// On to the node and the worker. The root fills in the run and the task.
typedef struct {
    uint32_t run, slot, task;
    uint32_t commands; // among the orders
    bytes_t orders;
} run_orders_t;
MESSAGE(run_orders, 131, run, slot, task, commands, orders);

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
    bytes_t tallies; // a `run_tally` for each node
} run_close_t;
MESSAGE(run_close, 135, is_whole, signal, set_aside, failed, longest.number, longest.run_s, longest.node,
        longest.command, tallies);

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

// From a worker. The node fills in the task, and the root the slot.
typedef struct {
    uint32_t run, slot, task;
    uint32_t finished; // commands that have their last reply here
    bytes_t replies;
} run_replies_t;
MESSAGE(run_replies, 142, run, slot, task, finished, replies);

// What they take of a node's credit.
static inline size_t run_replies_bytes(const run_replies_t *replies)
{
    return sizeof *replies + replies->replies.size;
}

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

// Root to node.

// Before a run's first orders. The node passes it to each worker that turns to the run.
typedef struct {
    uint32_t run;
    double timeout_s; // 0 for none
    bytes_t caller;
} run_setup_t;
MESSAGE(run_setup, 147, run, timeout_s, caller);

typedef struct {
    uint32_t run;
    uint64_t bytes;
} run_credit_t;
MESSAGE(run_credit, 148, run, bytes);

// On to the workers, which take it as an `order_stop`.
typedef struct {
    uint32_t run;
} run_end_t;
MESSAGE(run_end, 149, run);

// From a worker: whether processes that this run's commands have left in the background still run.
typedef struct {
    uint32_t run;
    bool are_running;
} run_leftovers_t;
MESSAGE(run_leftovers, 163, run, are_running);

// What a child of the script that called `sdwm run` would inherit.
typedef struct {
    const char *folder, *shell;
    uint32_t umask;
    int32_t nice;
    uint64_t ignored, blocked; // a bit for each signal, the lowest for signal 1
    bool is_on_node;           // and not on a login node, whose limits are for Slurm to pass on, or not
    bytes_t limits;            // a `run_limit` for each resource
    bytes_t variables;         // `run_variable`s
} run_caller_t;
MESSAGE(run_caller, 150, folder, shell, umask, nice, ignored, blocked, is_on_node, limits, variables);

typedef struct {
    uint64_t soft, hard;
} run_limit_t;
MESSAGE(run_limit, 151, soft, hard);

typedef struct {
    bool is_scripts; // the job's script has set it, which outranks what a node's prolog does
    const char *entry;
} run_variable_t;
MESSAGE(run_variable, 152, is_scripts, entry);

// Orders. A worker runs its commands in the order in which they came.

typedef struct {
    uint64_t number;
    uint32_t job_slot; // for {%}
    double keep_s;     // after this long it is handed back, unless it has started
    const char *command;
} order_run_t;
MESSAGE(order_run, 153, number, job_slot, keep_s, command);

// Hand it back, unless it has ended by itself.
typedef struct {
    uint64_t number;
} order_kill_t;
MESSAGE(order_kill, 154, number);

// Hand all back. The running command gets time to save its state.
MESSAGE_WITHOUT_FIELDS(order_stop, 155);
// Pass this signal to the running command.
typedef struct {
    uint8_t signal;
} order_warn_t;
MESSAGE(order_warn, 166, signal);

// Say what the running command is doing.
MESSAGE_WITHOUT_FIELDS(order_look, 156);

// Replies.

// Of the running command.
typedef struct {
    uint8_t stream;
    bytes_t data;
} reply_output_t;
MESSAGE(reply_output, 157, stream, data);

enum {
    ENDING_TIMED_OUT = -1 // as an exit status
};

// As in the log.
typedef struct {
    double started_s; // since 1970
    double run_s;
    int exit_status, signal;
    double cpu_s; // of the command and all that it waited for; not in the log
    int cut_by;   // the signal to the job that cut it short, or 0
} ending_t;
MESSAGE(ending, 158, started_s, run_s, exit_status, signal, cpu_s, cut_by);

typedef struct {
    uint64_t number;
} reply_back_t;
MESSAGE(reply_back, 159, number);

typedef struct {
    bool computes; // or else it waits: for time to pass, a disk, the network or a GPU
} reply_seen_t;
MESSAGE(reply_seen, 160, computes);

// The worker can run no command of this run.
typedef struct {
    const char *reason;
} reply_unable_t;
MESSAGE(reply_unable, 161, reason);

#endif
