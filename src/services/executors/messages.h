// SPDX-License-Identifier: GPL-2.0-or-later
// What only an executor and its own workers say to each other; wire/orders.h has the rest. A mask is the
// start of a cpu_set_t.
#ifndef DWM_SERVICES_EXECUTORS_MESSAGES_H
#define DWM_SERVICES_EXECUTORS_MESSAGES_H

#include "wire/orders.h"

enum {
    EXECUTOR_MASK_BYTES = 1024
};

// From a task, before its `worker_attach`: what it sees of the job on this node.
typedef struct {
    uint32_t cpus;      // of the node; 0 if they are those of its tasks' masks
    uint32_t task_cpus; // 0 for an equal part
    uint64_t memory_bytes;
    bool is_pinned;     // by Slurm's task/affinity
    bool needs_binding; // Slurm was not told of `task_cpus`
    bytes_t mask;
    bytes_t allowed;  // the mask that it could have
    const char *gpus; // their names, with commas between
    gpuset_t share;   // by their places in that list
} task_resources_t;
MESSAGE(task_resources, 175, cpus, task_cpus, memory_bytes, is_pinned, needs_binding, mask, allowed, gpus,
        GPUSET_FIELDS(share));

// For the commands that follow. A worker that has had none keeps to its task's share.
typedef struct {
    uint32_t cpus; // that are booked; 0 for the task's share
    bytes_t mask;  // empty to leave it
    gpuset_t gpus; // by their places among those that its task has named
    uint32_t gpu_part;
} worker_binding_t;
MESSAGE(worker_binding, 178, cpus, mask, GPUSET_FIELDS(gpus), gpu_part);

#endif
