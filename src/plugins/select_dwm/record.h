// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps totals for the jobs that DWM places, and logs each. The first three follow one start, under
// slurmctld's write lock on jobs. Plans, tests and starts that fail never reach the third.
#ifndef DWM_SELECT_RECORD_H
#define DWM_SELECT_RECORD_H

#include "compat.h"
#include "place/place.h"
#include "wire/placed.h"

// After a call to start a job, which took so long.
void record_decision(double took_s);
// As the job begins. `place` is NULL if DWM did not place it.
void record_choice(const place_t *place);
// Once it holds its nodes.
void record_start(const job_record_t *job);

// For any thread.
wire_placed_t record_totals(void);

#endif
