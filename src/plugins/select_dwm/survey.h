// SPDX-License-Identifier: GPL-2.0-or-later
// Describes a job, and the nodes of its partition, in the terms of src/place.
#ifndef DWM_SELECT_SURVEY_H
#define DWM_SELECT_SURVEY_H

#include "place/place.h"
#include "steer.h"

// Fills in all of `place` but the allocator. Its nodes are reused by the next call, and their names last
// until the set of nodes changes. Returns false if the job is to be left to cons_tres.
bool survey_take(const steer_call_t *call, place_t *place);
// The same between calls, with all the nodes in service taken as offered. slurmctld's read locks will do,
// for one thread.
bool survey_waiting(const job_record_t *job, place_t *place);

#endif
