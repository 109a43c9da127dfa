// SPDX-License-Identifier: GPL-2.0-or-later
// Divides among the spans what src/mpiwait says of all ranks together.
#ifndef DWM_METER_RANKS_H
#define DWM_METER_RANKS_H

#include "meter/family.h"
#include "mpiwait/mpiwait.h"

typedef struct {
    mpiwait_t *watch;
    mpiwait_totals_t before, now; // the last two samples
} ranks_t;

// Of one span. Start from {0}.
typedef struct {
    unsigned count, most;
    double since_s; // when it first had any
    double length_s;
    mpiwait_summary_t summary;
} ranks_tally_t;

void ranks_sample(ranks_t *ranks, const family_t *family);
unsigned ranks_count(const ranks_t *ranks, const family_t *family, unsigned claim);
// Adds the time between the last two samples. Returns the share of it in MPI, or NAN.
double ranks_add(const ranks_t *ranks, ranks_tally_t *tally, unsigned count, double from_s, double to_s);
void ranks_read(const ranks_t *ranks, const ranks_tally_t *tally, wire_resources_t *resources);

#endif
