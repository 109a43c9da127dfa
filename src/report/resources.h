// SPDX-License-Identifier: MIT
// The figures that renderings and advice derive from what the nodes used.
#ifndef DWM_REPORT_RESOURCES_H
#define DWM_REPORT_RESOURCES_H

#include "report/report.h"

// All unknown, for a node on which nothing was measured.
const wire_resources_t *report_used(const report_node_t *node);
// Over the nodes that have each figure: the greatest peak of memory, and else the mean.
void report_mean_resources(const report_node_t *nodes, size_t count, wire_resources_t *mean);

// The part of the CPUs that it was given which the program kept busy.
double report_cpu_share(const report_t *report, const wire_resources_t *used);
// The part of the time in which its threads were ready to run that they spent without a CPU.
double report_cpu_wait_share(const wire_resources_t *used);

// For how long it had a thread that ran or was ready to. That is the time which a faster node would shorten,
// whether a slow one takes more CPU time or, under a quota, has the thread wait.
double report_computing_s(const report_t *report, const wire_resources_t *used);

// As in JSON.
const char *report_series_key(wire_series_t series);
// How many of the timelines' intervals share one value of a series. A large report has fewer values for each
// node, so that it can still be read back.
int report_series_stride(const report_t *report);

typedef struct {
    char text[24];
} report_amount_t;

// As "45 MiB" and "7.1 s", or "?" if it is unknown.
report_amount_t report_bytes(double bytes);
report_amount_t report_time(double seconds);

#endif
