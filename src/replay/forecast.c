// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/forecast.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BATCH_S = 30
};

bool replay_forecast_init(replay_forecast_t *forecast, const replay_state_t *state)
{
    *forecast = (replay_forecast_t){.sets = calloc(REPLAY_MAX_STAGES * state->words, sizeof(uint64_t))};
    return forecast->sets;
}

void replay_forecast_free(replay_forecast_t *forecast)
{
    free(forecast->sets);
}

// The batches' spans count from here.
static double origin_s(const replay_state_t *state, const uint64_t *members)
{
    double first_s = INFINITY;
    EACH_BIT (node, w, state->words, members[w])
        if (state->hosts[node].hold_count)
            first_s = MIN(first_s, state->hosts[node].holds[0].until_s);
    return (floor(MAX(first_s, state->now_s) / FIRST_BATCH_S) + 1) * FIRST_BATCH_S;
}

static size_t batch_of(double ready_s, double from_s)
{
    if (ready_s == -INFINITY)
        return 0;
    if (ready_s <= from_s + FIRST_BATCH_S)
        return 1;
    uint64_t spans = (ready_s - from_s) / FIRST_BATCH_S;
    return MIN(1 + 64 - __builtin_clzll(spans | 1), REPLAY_MAX_STAGES - 1);
}

void replay_forecast(replay_forecast_t *forecast, const replay_state_t *state, const replay_need_t *need,
                     unsigned partition, double until_s)
{
    const uint64_t *members = replay_members(state, partition);
    size_t words = state->words;
    double from_s = origin_s(state, members), last_s[REPLAY_MAX_STAGES];
    for (size_t i = 0; i < REPLAY_MAX_STAGES; i++)
        last_s[i] = -INFINITY;
    memset(forecast->sets, 0, REPLAY_MAX_STAGES * words * sizeof(uint64_t));
    EACH_BIT (node, w, words, members[w]) {
        double ready_s = replay_ready_s(state, need, node);
        if (ready_s == INFINITY)
            continue;
        size_t batch = batch_of(ready_s, from_s);
        bits_add(forecast->sets + batch * words, node);
        last_s[batch] = MAX(last_s[batch], ready_s);
    }

    forecast->stages[0] = (replay_stage_t){-INFINITY, forecast->sets};
    forecast->count = 1;
    for (size_t batch = 1; batch < REPLAY_MAX_STAGES && last_s[batch] <= until_s; batch++) {
        if (last_s[batch] == -INFINITY)
            continue;
        replay_stage_t *stage = &forecast->stages[forecast->count++];
        // A job that has passed its limit is expected to end at any moment.
        *stage = (replay_stage_t){MAX(last_s[batch], state->now_s + 1), forecast->sets + batch * words};
        for (size_t w = 0; w < words; w++)
            stage->ready[w] |= stage[-1].ready[w];
    }
}
