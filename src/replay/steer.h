// SPDX-License-Identifier: GPL-2.0-or-later
// The replay's stand-in for the select plugin: it describes the job and the nodes to `place` as the plugin
// does, and runs its trials on the model of cons_tres.
#ifndef DWM_REPLAY_STEER_H
#define DWM_REPLAY_STEER_H

#include "replay/state.h"

// One call of the select plugin.
typedef struct {
    uint32_t job;
    unsigned partition;
    const uint64_t *offered;
    bool is_plan; // backfill is reserving nodes
    double at_s;  // the running jobs whose limits end by then count as gone; -INFINITY for none
} replay_call_t;

typedef struct replay_steer replay_steer_t;

// With PLACE_OFF, each call goes to the model of cons_tres untouched.
replay_steer_t *replay_steer_create(const replay_state_t *state, place_policy_t policy);
void replay_steer_destroy(replay_steer_t *steer);

// Returns as replay_select does.
const replay_offer_t *replay_steer(replay_steer_t *steer, const replay_call_t *call);

#endif
