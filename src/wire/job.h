// SPDX-License-Identifier: MIT
// What a job asked for and when it is due to end, as they were at its start. slurmctld passes this to the job
// in its environment, so that the thousands of tasks of an array need not each ask with squeue.
#ifndef DWM_WIRE_JOB_H
#define DWM_WIRE_JOB_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define WIRE_JOB_ENV "SLURM_DWM_JOB"

enum {
    WIRE_JOB_VERSION = 1,
    WIRE_JOB_MAX_TEXT = 128,
};

// The options for GPUs: --gpus, --gpus-per-node and so on.
typedef enum {
    WIRE_GPUS_PER_JOB,
    WIRE_GPUS_PER_NODE,
    WIRE_GPUS_PER_SOCKET,
    WIRE_GPUS_PER_TASK,
    WIRE_CPUS_PER_GPU,
    WIRE_GPU_OPTION_COUNT,
} wire_gpu_option_t;

// A count that the job did not state is 0.
typedef struct {
    uint32_t id, nodes, tasks, tasks_per_node, cpus_per_task;
    uint32_t gpu_options;     // a bit for each that it has
    int64_t end_at, deadline; // in seconds since 1970; 0 for none
} wire_job_t;

static inline void wire_job_encode(const wire_job_t *job, char text[WIRE_JOB_MAX_TEXT])
{
    snprintf(text, WIRE_JOB_MAX_TEXT, "%d,%u,%u,%u,%u,%u,%u,%lld,%lld", WIRE_JOB_VERSION, job->id, job->nodes,
             job->tasks, job->tasks_per_node, job->cpus_per_task, job->gpu_options, (long long)job->end_at,
             (long long)job->deadline);
}

// Returns false if the environment has none, or has inherited that of another job.
static inline bool wire_job_find(uint32_t id, wire_job_t *job)
{
    enum {
        FIELDS = 9
    };
    char *text = getenv(WIRE_JOB_ENV);
    long long field[FIELDS];
    for (int i = 0; i < FIELDS; i++) {
        if (!text || (i > 0 && *text++ != ','))
            return false;
        field[i] = strtoll(text, &text, 10);
    }
    *job = (wire_job_t){field[1], field[2], field[3], field[4], field[5], field[6], field[7], field[8]};
    return field[0] == WIRE_JOB_VERSION && job->id == id;
}

#endif
