// SPDX-License-Identifier: GPL-2.0-or-later
// A node's figures, from its ranks' tallies.
#ifndef DWM_MPIWAIT_SUMMARY_H
#define DWM_MPIWAIT_SUMMARY_H

#include <stddef.h>

typedef struct {
    double wait_s, measured_s; // in MPI, and in any known place
    double unknown_s;
    double samples;
} tally_t;

// Starts as all zeros.
typedef struct {
    tally_t sum;
    double least_wait_s, least_measured_s;
} mpiwait_summary_t;

void tally_add(tally_t *sum, tally_t part);

// Adds the ranks of one run of a program. A script may make many, and each counts by its length.
void summary_add(mpiwait_summary_t *summary, const tally_t *ranks, size_t count);
// For a part of a script: adds what changed between two summaries of the whole.
void summary_add_change(mpiwait_summary_t *part, const mpiwait_summary_t *before,
                        const mpiwait_summary_t *after);

// Both are NAN if there are too few samples, or too many whose place is unknown.
double summary_share(const mpiwait_summary_t *summary);
double summary_least(const mpiwait_summary_t *summary);

#endif
