// SPDX-License-Identifier: GPL-2.0-or-later
// Replays a workload on a model of a Slurm cluster: a queue in order of submission, backfill, and the choice
// of nodes by cons_tres, alone or steered by `place`. It has no I/O, no clock and no Slurm.
#ifndef DWM_REPLAY_REPLAY_H
#define DWM_REPLAY_REPLAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "place/request.h"

enum {
    REPLAY_MAX_PARTITIONS = 64,
    REPLAY_MAX_NODES = 65535,
};

// No time or work may be larger.
#define REPLAY_MAX_TIME_S 1e12

// From this time until the next step's, the node's owner keeps so many CPUs busy.
typedef struct {
    double from_s;
    float cpus;
} replay_load_t;

typedef struct {
    const char *name;
    uint16_t cpus, gpus;
    uint32_t weight; // Weight=
    uint64_t memory_mb;
    uint64_t partitions;        // a bit for each partition that it is in
    double speed;               // a valid score
    const replay_load_t *loads; // in order of time; may be NULL
    size_t load_count;
} replay_node_t;

// Each 0 stands for Slurm's default.
typedef struct {
    uint32_t interval_s;   // bf_interval
    uint32_t max_jobs;     // bf_max_job_test
    uint32_t window_s;     // bf_window
    uint32_t resolution_s; // bf_resolution
} replay_backfill_t;

typedef struct {
    const replay_node_t *nodes; // in Slurm's order
    size_t node_count;
    replay_backfill_t backfill;
} replay_cluster_t;

typedef struct {
    double submit_s;
    double work_s;  // its run time on nodes of speed 1. It runs at the usable speed of its slowest node.
    double limit_s; // INFINITY for none. Backfill plans by it; a job that outlasts it still runs to its end.
    uint64_t partitions; // a bit for each partition that it may run in
    uint64_t memory_mb;  // on each node; 0 if it does not count
    uint32_t nodes;      // exactly so many
    uint32_t cpus;       // in all; at least one for each node
    uint16_t gpus;       // on each node
    bool is_exclusive;
} replay_job_t;

typedef enum {
    REPLAY_ONE_CPU,
    REPLAY_PART_OF_NODE,
    REPLAY_WHOLE_NODE, // it is exclusive, or fills the smallest node that can hold it
    REPLAY_SEVERAL_NODES,
    REPLAY_CLASS_COUNT,
} replay_class_t;

// The means are 0 if there are no jobs.
typedef struct {
    size_t jobs;
    double wait_s, turnaround_s;
} replay_means_t;

typedef struct {
    replay_means_t all, classes[REPLAY_CLASS_COUNT];
    size_t unfit;    // jobs that the cluster could never hold, which are in no mean
    size_t overruns; // jobs that outlasted their limits
    // Of backfill. A long queue on a large cluster has some passes skipped, or reserve nodes for only the
    // first jobs.
    size_t passes, short_passes;
} replay_result_t;

// Both times are NAN for a job that the cluster could never hold.
typedef struct {
    double start_s, end_s;
    uint32_t first_node;
} replay_outcome_t;

// "one CPU", "part of a node", "a whole node" or "several nodes"
const char *replay_class_name(replay_class_t class);

// Whether the job could start if the cluster were empty. It takes time in proportion to the nodes.
bool replay_fits(const replay_cluster_t *cluster, const replay_job_t *job);

// Replays the jobs, which are in order of submission, as with this DefaultPolicy: PLACE_OFF is stock Slurm.
// `outcomes` is NULL, or has room for each job. Calls share nothing, so several threads may make them at
// once. Returns false with errno ENOMEM, or EINVAL if an argument breaks a rule above.
bool replay_run(const replay_cluster_t *cluster, const replay_job_t *jobs, size_t job_count,
                place_policy_t policy, replay_result_t *result, replay_outcome_t *outcomes);

#endif
