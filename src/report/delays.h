// SPDX-License-Identifier: MIT
// Divides the time of a program whose tasks each have fixed work among what delayed it, and predicts its time
// on other nodes. Speeds are scores.
#ifndef DWM_REPORT_DELAYS_H
#define DWM_REPORT_DELAYS_H

#include "report/report.h"

// One node that had tasks.
typedef struct {
    const report_node_t *node;
    double ranks;      // or tasks
    double speed;      // of one of them, had there been no local load
    double load_share; // the part of that which the load left
    double busy_s;     // for which its mean rank was outside MPI, or its tasks had not ended
    double busiest_s;  // the same for its busiest rank
    double computing;  // the part of those times that a faster node would shorten
    double early_s;    // by which its ranks were done before the last
} report_pace_t;

typedef struct {
    report_pace_t *paces; // the fastest first, with their load
    size_t count;
    const report_pace_t *last; // has the busiest rank of all
    double ranks;
    bool is_mpi, lacks_waits, knows_speeds;
    double startup_s; // up to the end of MPI_Init
    // What the run would have saved without each of these.
    double load_s, slowness_s, unevenness_s, network_s;
    double turns_s; // the part of `unevenness_s` in which now one node was the busiest and now another
} report_delays_t;

// Returns false if memory ran out. Free `paces` in any case.
bool report_find_delays(const report_t *report, report_delays_t *delays);
// A node's speeds alone; the times are left 0.
report_pace_t report_pace_of(const report_t *report, const report_node_t *node);

// The first `kept` of the paces, and idle nodes that the job was not given.
typedef struct {
    size_t kept, spares;
    double share; // of the ranks
    double time_s;
} report_plan_t;

// The nodes on which the run would end soonest; `time_s` is NAN unless that is surely sooner. Only an MPI
// program is taken to divide the same work among fewer tasks.
report_plan_t report_best_plan(const report_t *report, const report_delays_t *delays, bool may_take_spares);

#endif
