// SPDX-License-Identifier: GPL-2.0-or-later
// What a node's past benchmarks say of its speed, and when to run the next. No single run decides anything.
#ifndef DWM_AGENT_VERDICT_H
#define DWM_AGENT_VERDICT_H

#include "agent/history.h"

typedef struct {
    double speed[WIRE_PROFILE_COUNT];
    bool is_confirmed;   // two runs agree, or there is a median of three
    bool is_short;       // no full run supports it
    bool is_provisional; // the runs that agree on it are too close in time to rule out a passing disturbance
    double wait_s;       // from the last run to the next
} verdict_t;

// The history must have a run. `interval_s` is BenchmarkInterval.
verdict_t verdict_of(const history_t *history, double interval_s);

// Whether the run scored clearly less than the last full one; false if there is none.
bool verdict_is_below_last_full(const history_t *history, const history_run_t *run);

// The score that the best quarter of the earlier full runs reached, and some other run came near. NAN if
// there is none.
double verdict_usual_speed(const history_t *history, wire_profile_t profile);

#endif
