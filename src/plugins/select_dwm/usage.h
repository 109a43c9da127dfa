// SPDX-License-Identifier: GPL-2.0-or-later
// What jobs hold on each node. cons_tres keeps that to itself, so this is a second count, which follows
// the same calls. All but usage_of need slurmctld's write lock on jobs or on nodes.
#ifndef DWM_SELECT_USAGE_H
#define DWM_SELECT_USAGE_H

#include "compat.h"

typedef struct {
    uint32_t cpus;
    uint64_t memory_mib;
} usage_t;

// Starts again with all nodes empty. Returns false if memory ran out.
bool usage_reset(void);
// Counts the job's resources, in place of what was counted for it before.
void usage_set(const job_record_t *job, bool holds_cpus);
// These two do nothing for a job that is not counted.
void usage_update(const job_record_t *job);
void usage_limit_memory(const job_record_t *job, uint64_t node_mib);
void usage_remove(const job_record_t *job);
usage_t usage_of(const node_record_t *node);

#endif
