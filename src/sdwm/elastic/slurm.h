// SPDX-License-Identifier: GPL-2.0-or-later
// What Slurm's own programs say of the job that this process is in, and do to it.
#ifndef DWM_SDWM_ELASTIC_SLURM_H
#define DWM_SDWM_ELASTIC_SLURM_H

#include "wire/protocol.h"

// Names in a list have a comma before and after each, as in ",n1,n2,".
typedef struct {
    uint32_t id;
    char name[32]; // that means this job alone, such as 12_3 for a task of an array
    char batch_host[WIRE_TEXT_BYTES];
    double left_s; // may be INFINITY
    char *hostlist, *nodes;
} own_job_t;

// Why the last of the functions below has failed. Those return false or NULL, and what else they return is
// for free().
const char *slurm_complaint(void);

// Runs one of Slurm's programs, and returns its output.
char *slurm_ask(const char *const *words);
// The list of the names in a hostlist.
char *slurm_expand(const char *hostlist);
bool slurm_list_has(const char *list, const char *name);

bool slurm_find_own_job(own_job_t *job);
void slurm_free_job(own_job_t *job);
// The list of the nodes on which the job has a numbered step besides `own_step`. A step that is still waiting
// for room may need any.
char *slurm_nodes_with_steps(const own_job_t *job, uint32_t own_step);
bool slurm_count_gpus(const own_job_t *job, uint32_t *gpus);

#endif
