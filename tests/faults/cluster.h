// SPDX-License-Identifier: GPL-2.0-or-later
// One step on simulated hosts: its real brokers, started and released as the plugin does it, or as tasks do
// without it. Node 3 is on host 3, and the root on the host after the last node's.
#ifndef DWM_TESTS_FAULTS_CLUSTER_H
#define DWM_TESTS_FAULTS_CLUSTER_H

#include "process.h"

#define CLUSTER_BROKER_SOCKET "broker"

enum {
    CLUSTER_MOST_NODES = 12,
    CLUSTER_MOST_TASKS = 3, // of a node
    CLUSTER_MOST_RANKS = CLUSTER_MOST_NODES * CLUSTER_MOST_TASKS,
};

typedef struct {
    uint32_t nodes, ranks;
    uint32_t width, sites;
    uint32_t connections, memory_mib; // caps
    double latency_s;
    bool has_plugin, has_shared;
    struct {
        uint32_t tasks;
        double speed;
        bool is_shared;
    } each[CLUSTER_MOST_NODES];
} cluster_plan_t;

typedef struct {
    uint32_t node, local_id, rank, ranks;
    double delay_s;
} cluster_task_t;

// Must start the task's process, whose end it reports with cluster_note_exit.
typedef process_t *cluster_start_f(cluster_task_t task);

// Draws a shape, and begins the processes and the network anew.
const cluster_plan_t *cluster_start(cluster_start_f *start_task);
void cluster_note_exit(uint32_t rank);
// The node is frozen for good, so srun stops waiting for its tasks, as when Slurm marks it down.
void cluster_give_up(uint32_t node);
bool cluster_is_given_up(uint32_t host);

process_t *cluster_broker(uint32_t host);
process_t *cluster_task(uint32_t rank);

// Whether all brokers and tasks that can end have done so.
bool cluster_is_over(void);
// Names one that has not.
const char *cluster_straggler(void);
// Whether all of the root's children are frozen, which it cannot tell from a job that is suspended.
bool cluster_seems_suspended(void);
// Whether the root has ended by itself, and with success.
bool cluster_has_succeeded(void);

#endif
