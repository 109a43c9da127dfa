// SPDX-License-Identifier: MIT
// Sets the rates at which nodes did their shared work against their benchmarks.
#ifndef DWM_REPORT_RATES_H
#define DWM_REPORT_RATES_H

#include "report/report.h"

typedef struct {
    const report_t *report;
    double wait_s; // of a command; 0 for other items
    double usual_pace, usual_pace_without_wait;
} report_rates_t;

// Returns false if memory ran out.
bool report_find_rates(const report_t *report, report_rates_t *rates);

// Whether the node ran far below its benchmark. If so, `ratio` is the part of that at which it ran.
bool report_is_slow(const report_rates_t *rates, const report_node_t *node, double *ratio);
// Whether its load at the start accounts for such a ratio.
bool report_load_explains(const report_node_t *node, double ratio);
// Work that waits for a disk or a network runs at one rate on all nodes, and the fast ones are not to blame.
bool report_ignores_speed(const report_rates_t *rates);

#endif
