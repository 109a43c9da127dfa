// SPDX-License-Identifier: GPL-2.0-or-later
// A model of sched/backfill. A pass goes through the queue in order. It starts each job that would be over
// before its nodes are needed, and reserves nodes for each other job that could start within the window.
#ifndef DWM_REPLAY_BACKFILL_H
#define DWM_REPLAY_BACKFILL_H

#include "replay/steer.h"

typedef struct replay_backfiller replay_backfiller_t;

replay_backfiller_t *replay_backfill_create(replay_state_t *state, replay_steer_t *steer, size_t job_count);
void replay_backfill_destroy(replay_backfiller_t *backfill);

// When the next pass is due, or INFINITY.
double replay_backfill_due_s(const replay_backfiller_t *backfill);

// Tells that jobs have come or ended. Without that, no further pass is due.
void replay_backfill_notify(replay_backfiller_t *backfill, size_t ended);

// Returns false if the pass was cut short to keep the replay quick.
bool replay_backfill_pass(replay_backfiller_t *backfill);

#endif
