// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the demand of each partition. It learns of jobs from the calls that slurmctld makes for them, so it
// never walks Slurm's list of jobs. All of this needs slurmctld's write lock on jobs.
#ifndef DWM_SELECT_QUEUE_H
#define DWM_SELECT_QUEUE_H

#include "compat.h"
#include "place/demand.h"

// For each job that Slurm tests, plans or tries to start.
void queue_notice(const job_record_t *job);
void queue_start(const job_record_t *job);

// The demand of all partitions that share a node with this one. It is valid until the next call.
const place_demand_t *queue_demand(const part_record_t *partition);

#endif
