// SPDX-License-Identifier: GPL-2.0-or-later
// Measures the score of one core, in each profile, while all cores run the same kernel.
#ifndef DWM_PROBE_BENCH_H
#define DWM_PROBE_BENCH_H

#include "probe/layout.h"
#include "wire/score.h"

// Takes about 3 s. Returns 0, or an errno value.
int probe_bench(const probe_layout_t *layout, double speed[WIRE_PROFILE_COUNT]);

// A node's score from those of its cores: the median of each kind, weighted by how many there are, so that
// one disturbed core counts for nothing and a slow kind of core counts in full. Reorders nothing.
double probe_score_of_cores(const probe_layout_t *layout, const double *scores);

// Sets the mixed score from those of the others that are known; NAN if none is.
void probe_mix(double speed[WIRE_PROFILE_COUNT]);

#endif
