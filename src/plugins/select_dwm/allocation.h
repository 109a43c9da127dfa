// SPDX-License-Identifier: GPL-2.0-or-later
// Describes the nodes that a running job has, for the job's own processes.
#ifndef DWM_SELECT_ALLOCATION_H
#define DWM_SELECT_ALLOCATION_H

#include "compat.h"
#include "wire/job_nodes.h"

// `profile` names what counts as speed, as a placement does. Free `nodes` afterwards in any case. slurmctld's
// read locks on jobs and nodes will do.
bool allocation_describe(const job_record_t *job, const char *profile, wire_job_nodes_t *nodes);

// Whether the job has asked for a sum of memory on each node. More tasks on one might then run out of it.
bool allocation_has_memory_per_node(const job_record_t *job);

// Whether a step that an srun with this process id started still holds its CPUs. The same locks will do.
bool allocation_has_step_of(const job_record_t *job, uint32_t srun_pid);

#endif
