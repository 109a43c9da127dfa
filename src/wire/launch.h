// SPDX-License-Identifier: MIT
// How a broker is started, by the SPANK plugin or by libdwm. Its standard input is a nameless file with its
// settings. It also gets a socket to listen on, and one end of a socket pair, its lifeline. It ends when the
// other end closes.
#ifndef DWM_WIRE_LAUNCH_H
#define DWM_WIRE_LAUNCH_H

#include <sys/resource.h>
#include <sys/types.h>

#include "wire/protocol.h"

enum {
    LAUNCH_LISTENER_FD = 3,
    LAUNCH_LIFELINE_FD = 4, // also carries a launch_exit_t for each task, or for srun or salloc
    LAUNCH_PROFILER_FD = 5,
    LAUNCH_BYTES = 32 << 10,
    LAUNCH_EXIT_LOST_REPORT = 255, // of a root that cannot save the report of sdwm run; srun passes it on
};

typedef enum {
    LAUNCH_BY_PLUGIN,
    LAUNCH_BY_PARENT, // of the ranks of DWM_TASKS
    LAUNCH_BY_TASK,   // which may die before the others are through with the broker
} launch_starter_t;

typedef struct {
    uint32_t rank;
    int status;           // not 0 if it has failed
    struct rusage reaped; // all that slurmstepd has so far
} launch_exit_t;

// What a broker is to measure.
typedef struct {
    uint32_t parent; // slurmstepd or salloc, whose children do the work; 0 to measure nothing
    uint32_t cpus;   // that Slurm has given them here; 0 if unknown, as is the memory
    uint64_t memory_bytes;
    const char *gpus; // as in SLURM_STEP_GPUS
    int32_t profiler; // the starter's socket to dwm-profiler, which the broker gets as LAUNCH_PROFILER_FD; 0
                      // for none
} launch_subject_t;

// What all brokers of a step agree on.
typedef struct {
    uint32_t job, step;
    uint32_t nodes, ranks;
    uint32_t memory_mib, connections; // the site's caps on each broker; 0 for none
    const char *munge_socket;
    bytes_t secret; // stands in for munge, unless it is empty
} step_t;

// What a node tells the root of itself. Unknown figures are NAN.
typedef struct {
    const char *name;
    uint32_t tasks, first_rank;
    double speed, load, usable;
    const char *streams[WIRE_STREAM_COUNT]; // as WIRE_STREAM_FORMAT names those of rank 0, if it is here
} node_facts_t;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a member, for offsetof
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a member
#define NODE_FACTS_FIELDS(at)                                                                                \
    at.name, at.tasks, at.first_rank, at.speed, at.load, at.usable, at.streams[0], at.streams[1]
// NOLINTEND(bugprone-macro-parentheses)
// NOLINTEND(bugprone-macro-parentheses)

typedef struct {
    uint32_t version;
    bool is_root;
    launch_starter_t starter;
    step_t step;
    const char *address; // by Slurm's topology: the switches and then the node

    // The root's.
    const char *policy, *report, *wireup;
    uint32_t runtime_s;                          // --dwm-runtime, or 0
    const char *destinations[WIRE_STREAM_COUNT]; // srun's --output and --error, or "" if they are not known
    bool has_labels;                             // its --label

    // A node's.
    const char *root; // HOST:PORT
    uint32_t id;
    node_facts_t node;
    uint32_t first_pid; // under the plugin, the task that starts the broker; else 0
    bool is_shared;
    uint32_t profile, cpus; // for which the node's figures hold; no CPUs if they are those of GPUs
    bytes_t affinity;       // under the plugin, a cpu_set_t with the CPUs of all the node's tasks
    launch_subject_t subject;

    // A script's broker, which is neither root nor node, also has `policy`, `report`, `runtime_s` and `node`.
    bool is_for_script;
    uint32_t kill_wait_s; // from Slurm's SIGTERM to its SIGKILL
} launch_t;
MESSAGE(launch, 31, version, is_root, starter, step.job, step.step, step.nodes, step.ranks, step.memory_mib,
        step.connections, step.munge_socket, step.secret, address, policy, report, wireup, runtime_s,
        destinations[0], destinations[1], has_labels, root, id, NODE_FACTS_FIELDS(node), first_pid, is_shared,
        profile, cpus, affinity, subject.parent, subject.cpus, subject.memory_bytes, subject.gpus,
        subject.profiler, is_for_script, kill_wait_s);

// `environment` is NULL for the caller's. The descriptors stay open. Returns -1 and errno on failure.
//
// A root from the plugin is the caller's child, and this returns its id. So is the broker of salloc's script.
// The plugin's other brokers are children of slurmstepd. Any other broker is nobody's child, since the
// program may wait for all of its own.
pid_t launch_broker(const char *program, launch_t *launch, char *const *environment, int listener,
                    int lifeline);

#endif
