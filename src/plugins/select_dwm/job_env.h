// SPDX-License-Identifier: GPL-2.0-or-later
// What DWM keeps in a job's record: the request that came with it, and why it got its nodes. Both are in
// fields that Slurm itself saves, copies and frees.
#ifndef DWM_SELECT_JOB_ENV_H
#define DWM_SELECT_JOB_ENV_H

#include "compat.h"
#include "conf/conf.h"
#include "wire/placement.h"

// The job's flags; or its partition's default if it has none, or none that are valid.
place_request_t job_env_request(const job_record_t *job, const conf_t *conf);
// Whether that is the user's own request.
bool job_env_has_flags(const job_record_t *job);
// How long the job may run if it starts now, and the floor that follows from that and its request.
double job_env_allowed_s(const job_record_t *job);
double job_env_floor(const job_record_t *job, const conf_t *conf);

// Puts the placement into the job's environment, in place of an earlier run's. NULL only removes.
void job_env_set_placement(job_record_t *job, const wire_placement_t *placement);
// After that, once cons_tres has given the job its GPUs: adds the figures of its nodes, and their tasks.
void job_env_set_nodes(job_record_t *job);
// Returns the encoded placement, or NULL.
const char *job_env_placement(const job_record_t *job);

// Whether it has flags, from a client without SPANK, that cannot be honoured. Logs why.
bool job_env_has_mistake(const job_record_t *job);

#endif
