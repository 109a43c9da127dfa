// SPDX-License-Identifier: GPL-2.0-or-later
// Which nodes a job's partitions and its --constraint allow. Slurm offers a select plugin only those of one
// partition at a time, and none between its calls.
#ifndef DWM_SELECT_ELIGIBLE_H
#define DWM_SELECT_ELIGIBLE_H

#include "compat.h"

enum {
    ELIGIBLE_MAX_PARTITIONS = 64
};

typedef struct {
    bitstr_t *members[ELIGIBLE_MAX_PARTITIONS];
    size_t count;
} partitions_t;

// The partition in which the job is being tried, and with `all` also the others that it names.
partitions_t eligible_partitions(const job_record_t *job, bool all);
bool eligible_is_member(const partitions_t *partitions, size_t node_index);

// It judges a list of features with one kind of operator. Any other constraint counts as met.
bool eligible_meets_constraint(const job_record_t *job, const node_record_t *node);

#endif
