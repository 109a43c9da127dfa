// SPDX-License-Identifier: GPL-2.0-or-later
// Describes the nodes that a running job has, for the job's own processes.
#ifndef DWM_SELECT_ALLOCATION_H
#define DWM_SELECT_ALLOCATION_H

#include "compat.h"

// Returns the text of wire/job_nodes.h for the caller to free, or NULL. `profile` names what counts as speed,
// as a placement does. slurmctld's read locks on jobs and nodes will do.
char *allocation_describe(const job_record_t *job, const char *profile);

#endif
