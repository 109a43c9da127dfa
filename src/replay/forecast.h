// SPDX-License-Identifier: GPL-2.0-or-later
// When nodes will have room for a waiting job, as cons_tres reckons it. It does not test after each running
// job's limit, but after batches of them, each of which spans twice the time of the one before.
#ifndef DWM_REPLAY_FORECAST_H
#define DWM_REPLAY_FORECAST_H

#include "replay/state.h"

enum {
    REPLAY_MAX_STAGES = 24 // enough for a limit of a year
};

typedef struct {
    double at_s;     // -INFINITY for the first stage, which is now
    uint64_t *ready; // the nodes that have room by then
} replay_stage_t;

typedef struct {
    replay_stage_t stages[REPLAY_MAX_STAGES]; // in order of time
    size_t count;
    uint64_t *sets;
} replay_forecast_t;

bool replay_forecast_init(replay_forecast_t *forecast, const replay_state_t *state);
void replay_forecast_free(replay_forecast_t *forecast);

// Leaves out the stages that come after `until_s`.
void replay_forecast(replay_forecast_t *forecast, const replay_state_t *state, const replay_need_t *need,
                     unsigned partition, double until_s);

#endif
