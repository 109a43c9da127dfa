// SPDX-License-Identifier: MIT
// Each of a job's nodes, with its figures. slurmctld puts those of the job's start into its environment, and
// gives the present ones to an srun that asks.
#ifndef DWM_WIRE_JOB_NODES_H
#define DWM_WIRE_JOB_NODES_H

#include <stddef.h>
#include <stdint.h>

#include "wire/score.h"

#define WIRE_JOB_NODES_ENV "SLURM_DWM_NODES"

enum {
    // Linux starts no program that has a variable over 128 KiB, counting its name.
    WIRE_JOB_NODES_MAX_TEXT = (128 << 10) - 64,
    WIRE_JOB_NODE_MAX_NAME = 65, // with its terminator
};

typedef struct {
    double speed, load;  // NAN if unknown. Where GPUs count, those of the job's slowest GPU here.
    uint32_t cpus, gpus; // the job's
    uint32_t threads;    // how many CPUs make a core
    uint32_t step_cpus;  // how many of the job's CPUs its steps hold
    uint32_t load_cpus;  // how many CPUs the load is spread over; 1 where GPUs count
    uint32_t other_cpus; // held by other jobs; 0 unless there is load
    wire_owner_t owner;
    char name[WIRE_JOB_NODE_MAX_NAME];
} wire_job_node_t;

typedef struct {
    uint32_t job, count;
    bool has_fixed_layout;  // the job's options depend on how many tasks each node has
    wire_job_node_t *nodes; // in Slurm's order
} wire_job_nodes_t;

// The speed that each of `tasks` would get, such as node->cpus of them. NAN if the speed is unknown.
double wire_job_node_usable(const wire_job_node_t *node, double tasks);

// Returns one printable line for the caller to free, or NULL if it would be too long or memory ran out.
char *wire_job_nodes_encode(const wire_job_nodes_t *nodes);

// Returns false, with no nodes, for NULL, malformed text, another version, or the text of another job, which
// an environment can inherit. A job that has shrunk still lists the nodes that it gave up, so look nodes up
// by name.
bool wire_job_nodes_decode(const char *text, uint32_t job, wire_job_nodes_t *nodes);
void wire_job_nodes_free(wire_job_nodes_t *nodes);

// Returns NULL for an unknown name. The search begins at position `likely`, such as the node's id.
const wire_job_node_t *wire_job_nodes_find(const wire_job_nodes_t *nodes, const char *name, size_t likely);

#endif
