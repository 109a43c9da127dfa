// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses nodes for a step among those of its job, and how many tasks each gets. As for a job, it only makes
// offers: Slurm alone knows for certain where there is room.
#ifndef DWM_PLACE_STEP_H
#define DWM_PLACE_STEP_H

#include "place/request.h"
#include "wire/job_nodes.h"

enum {
    PLACE_STEP_MAX_TRIALS = 6
};

typedef struct {
    bool required, excluded; // by the user
    // Set for each trial
    bool offered;
    uint32_t tasks; // 0 on all nodes if Slurm is to lay the tasks out
} place_step_node_t;

// Returns false if Slurm refused, so that another offer is worth making.
typedef bool place_step_try_f(void *context);

typedef struct {
    place_policy_t policy;
    double least_speed; // "thrifty" takes nodes of a lower usable speed last
    uint32_t node_count, tasks, cpus_per_task;
    bool takes_whole_nodes; // it holds all of the job's CPUs on its nodes
    bool may_shift_tasks;   // nobody has said how to distribute them
    const wire_job_nodes_t *job;
    place_step_node_t *nodes; // one for each of the job's
    place_step_try_f *try;
    void *context;
} place_step_t;

// The policy of a name such as a placement has; "off" for any other text.
place_policy_t place_policy_named(const char *name);

// Whether some of the nodes are clearly faster than others.
bool place_step_nodes_differ(const wire_job_nodes_t *job);

// Whether any speeds or load could make the step's place differ from Slurm's own choice.
bool place_step_has_choice(const place_step_t *step);

// Makes ever wider offers. Returns false if none was taken or none is needed: then Slurm is to get the step
// as the user wrote it.
bool place_step(const place_step_t *step);

#endif
