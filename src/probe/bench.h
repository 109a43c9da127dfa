// SPDX-License-Identifier: GPL-2.0-or-later
// Measures the score of one core, in each profile, while all cores run the same kernel. Work is rated by the
// CPU time that it took, so others' use of the same cores does not lower the score.
#ifndef DWM_PROBE_BENCH_H
#define DWM_PROBE_BENCH_H

#include "probe/layout.h"
#include "wire/score.h"

// A run that got less than this share of its CPU time had a rival.
#define PROBE_STARVED_BELOW 0.8

typedef struct {
    bool is_short;     // some hundredths of a second of each core, where the full benchmark takes 3 s
    double quota;      // the CPUs' worth of time that the node may use; INFINITY if there is no limit
    double free_bytes; // of memory. If the buffers would take over half, that profile gets the mixed score.
} probe_plan_t;

typedef struct {
    double speed[WIRE_PROFILE_COUNT];
    double share;      // of the CPU time due to its threads, how much they got; NAN for a short run
    double cpu_s;      // what the run cost, on all cores together
    bool lacks_memory; // that kernel was left out
} probe_result_t;

// Returns 0, or an errno value.
int probe_bench(const probe_layout_t *layout, const probe_plan_t *plan, probe_result_t *result);

// A node's score from those of its cores: the median of each kind, weighted by how many there are, so that
// one disturbed core counts for nothing and a slow kind of core counts in full. Reorders nothing.
double probe_score_of_cores(const probe_layout_t *layout, const double *scores);

// Sets the mixed score from those of the others that are known; NAN if none is.
void probe_mix(double speed[WIRE_PROFILE_COUNT]);

#endif
