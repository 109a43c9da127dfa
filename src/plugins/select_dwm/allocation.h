// SPDX-License-Identifier: GPL-2.0-or-later
// Describes the nodes that a running job has, for the job's own processes.
#ifndef DWM_SELECT_ALLOCATION_H
#define DWM_SELECT_ALLOCATION_H

#include "compat.h"
#include "place/request.h"
#include "wire/job_nodes.h"

// `profile` names what counts as speed, as a placement does. Free `nodes` afterwards in any case. slurmctld's
// read locks on jobs and nodes will do.
bool allocation_describe(const job_record_t *job, const char *profile, wire_job_nodes_t *nodes);

// After that: the value of SLURM_TASKS_PER_NODE that gives the fast nodes the most, for the caller to free.
// NULL if Slurm's own is to stand.
char *allocation_shift_tasks(const job_record_t *job, const wire_job_nodes_t *nodes, place_policy_t policy);

// Whether a step that an srun with this process id started still holds its CPUs. The same locks will do.
bool allocation_has_step_of(const job_record_t *job, uint32_t srun_pid);

#endif
