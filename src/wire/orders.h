// SPDX-License-Identifier: MIT
// What the root, a node's executor and its workers say to each other.
//
// A worker runs one command at a time. Those of a node are numbered. The first are its tasks, and each runs
// commands in its task's share. Any other booking needs a higher number, of the root's choosing: the node
// forks that worker when it gets orders for it, and keeps it for the next. So low numbers are best reused.
//
// A run, here, is any set of commands that share a caller and a credit for their output. A worker turns to
// another run only when each command that it was sent has had its last reply: an `ending` or a `reply_back`.
// Each gets one, unless its worker is lost.
#ifndef DWM_WIRE_ORDERS_H
#define DWM_WIRE_ORDERS_H

#include "common/gpuset.h"
#include "wire/protocol.h"

enum {
    STREAM_OUT,
    STREAM_ERR,
    STREAMS,
};

enum {
    EXECUTOR_MOST_CPUS = 4096,
    EXECUTOR_MOST_GPUS = GPUSET_MOST,
    EXECUTOR_MOST_WORKERS = 16384,
    EXECUTOR_WHOLE_GPU = 1000,
    // Of a command's input, beyond the last `reply_input`'s `taken_bytes`.
    EXECUTOR_INPUT_WINDOW_BYTES = 4 << 20,
};

// Node to root.

// What the job has on this node. It comes before the node's last worker is enrolled, and may come again.
//
// CPUs and GPUs are numbered from 0, and only the node knows which real ones those are. The threads of a core
// are neighbours. Task T's share is `task_cpus` CPUs from T × `task_cpus`; all shares fit, even under
// --overcommit.
typedef struct {
    uint32_t cpus, threads; // the second, of each core
    uint32_t task_cpus;
    uint64_t memory_bytes;
    uint32_t gpus;
    bytes_t shares; // an `executor_share` for each task, if there are GPUs
} executor_offer_t;
MESSAGE(executor_offer, 167, cpus, threads, task_cpus, memory_bytes, gpus, shares);

typedef struct {
    gpuset_t gpus;  // of its share. With more tasks than GPUs, shares overlap.
    gpuset_t reach; // that the task can use. All GPUs of a booking must be in one task's reach.
} executor_share_t;
MESSAGE(executor_share, 168, GPUSET_FIELDS(gpus), GPUSET_FIELDS(reach));

// A forked worker has gone with its commands, or cannot be had. Orders for that number are dropped until the
// root has answered with the same message; the next then fork a new worker. The workers service tells of a
// task's own.
typedef struct {
    uint32_t worker;
    uint8_t signal; // that made it quit; 0 if it has died
} executor_loss_t;
MESSAGE(executor_loss, 169, worker, signal);

// From a worker. The node fills in the worker, and the root the slot.
typedef struct {
    uint32_t run, slot, task; // the last is the worker's number
    uint32_t finished;        // commands that have their last reply here
    bytes_t replies;
} run_replies_t;
MESSAGE(run_replies, 142, run, slot, task, finished, replies);

// What they take of a node's credit.
static inline size_t run_replies_bytes(const run_replies_t *replies)
{
    return sizeof *replies + replies->replies.size;
}

// From a worker: whether processes that this run's commands have left in the background still run.
typedef struct {
    uint32_t run;
    bool are_running;
} run_leftovers_t;
MESSAGE(run_leftovers, 163, run, are_running);

// Root to node.

// For its `executor_offer` once more, if it has made one.
MESSAGE_WITHOUT_FIELDS(executor_ask, 174);

// Before a run's first orders. The node passes it to each worker that turns to the run.
typedef struct {
    uint32_t run;
    double timeout_s; // for commands that have none of their own; 0 for none
    bytes_t caller;   // a `run_caller`; or empty, and each worker goes by its own
    bool is_live;     // output is sent at once, and not 32 KiB at a time
} run_setup_t;
MESSAGE(run_setup, 147, run, timeout_s, is_live, caller);

// What commands are bound to. All zero for a task's own worker, which keeps to its share.
typedef struct {
    bytes_t cpus; // CPU N is bit N % 8 of byte N / 8
    gpuset_t gpus;
    uint32_t gpu_part; // of each of those, up to EXECUTOR_WHOLE_GPU
} binding_t;

// On to the worker. A run's client sends these too, and the root fills in the run, the worker and the
// binding.
typedef struct {
    uint32_t run, slot, task; // the last is the worker's number
    uint32_t commands;        // among the orders
    bytes_t orders;
    binding_t binding; // of those commands
} run_orders_t;
MESSAGE(run_orders, 131, run, slot, task, commands, binding.cpus, GPUSET_FIELDS(binding.gpus),
        binding.gpu_part, orders);

// A run starts with caps_credit_bytes on each node.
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

// What a child of the script that called sdwm would inherit.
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

// Orders. A worker runs its commands in the order in which they came. One that names a command which the
// worker no longer has does nothing.

typedef struct {
    uint64_t number;
    uint32_t job_slot;   // for {%}; with 0 the command gets none of GNU parallel's variables
    double keep_s;       // after this long it is handed back, unless it has started; may be INFINITY
    const char *command; // for the caller's shell, unless there are words

    // The rest is optional.
    bytes_t words;         // a program and its arguments, each with its NUL
    bytes_t variables;     // more than the caller's: NAME=VALUE, each with its NUL
    const char *folder;    // instead of the caller's, or from there; it is made if it is missing
    double timeout_s;      // as -t
    uint64_t memory_bytes; // as --mem: it is killed if it is seen to use more
    bool has_input;        // from `order_input`s, and not /dev/null
    // Files for its output, from its folder. With only the first, that gets both streams.
    const char *output_file, *error_file;
    bool joins_streams; // without a file, its standard error is its standard output
} order_run_t;
MESSAGE(order_run, 153, number, job_slot, keep_s, command, words, variables, folder, timeout_s, memory_bytes,
        has_input, output_file, error_file, joins_streams);

// Hand it back, unless it has ended by itself.
typedef struct {
    uint64_t number;
    double grace_s; // from SIGTERM to SIGKILL; 0 for GNU parallel's
} order_kill_t;
MESSAGE(order_kill, 154, number, grace_s);

// Hand all back, and whatever else comes of this run. The running command gets time to save its state.
MESSAGE_WITHOUT_FIELDS(order_stop, 155);

// Pass this signal to the running command, as one of Slurm's warnings: it may be cut short.
typedef struct {
    uint8_t signal;
} order_warn_t;
MESSAGE(order_warn, 166, signal);

// Send any signal to the command's process group, and leave the rest to it. If it has not started, it gets
// the signal when it has.
typedef struct {
    uint64_t number;
    uint8_t signal;
} order_signal_t;
MESSAGE(order_signal, 170, number, signal);

// It may follow its `order_run` at once. No data is the input's end.
typedef struct {
    uint64_t number;
    bytes_t data;
} order_input_t;
MESSAGE(order_input, 171, number, data);

// Say what the running command is doing.
MESSAGE_WITHOUT_FIELDS(order_look, 156);

// Replies. Those without a number are of the running command.

typedef struct {
    uint8_t stream;
    bytes_t data;
} reply_output_t;
MESSAGE(reply_output, 157, stream, data);

// Totals. It comes as the input flows, and the last before the command's last reply is exact.
typedef struct {
    uint64_t taken_bytes; // that the worker no longer holds
    uint64_t read_bytes;  // that the command has read
} reply_input_t;
MESSAGE(reply_input, 172, taken_bytes, read_bytes);

// Its peak memory so far, whenever that has grown by an eighth. A command of under a second sends none.
typedef struct {
    uint64_t peak_bytes;
} reply_peak_t;
MESSAGE(reply_peak, 173, peak_bytes);

enum {
    ENDING_TIMED_OUT = -1 // as an exit status
};

// As in the log.
typedef struct {
    double started_s; // since 1970
    double run_s;
    int exit_status, signal;
    // These are not in the log.
    double cpu_s;        // of the command and all that it waited for
    int cut_by;          // the signal to the job that cut it short, or 0
    uint64_t peak_bytes; // of all its processes together; 0 if it was too small and short to be measured
    bool is_over_memory; // and so was killed, as its standard error says
} ending_t;
MESSAGE(ending, 158, started_s, run_s, exit_status, signal, cpu_s, cut_by, peak_bytes, is_over_memory);

typedef struct {
    uint64_t number;
} reply_back_t;
MESSAGE(reply_back, 159, number);

typedef struct {
    bool computes; // or else it waits: for time to pass, a disk, the network or a GPU
} reply_seen_t;
MESSAGE(reply_seen, 160, computes);

// The worker can run no command of this run. Those that it has are handed back after this.
typedef struct {
    const char *reason;
} reply_unable_t;
MESSAGE(reply_unable, 161, reason);

#endif
