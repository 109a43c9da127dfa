// SPDX-License-Identifier: MIT
// The figures that renderings derive from a report.
#ifndef DWM_REPORT_ROWS_H
#define DWM_REPORT_ROWS_H

#include "report/report.h"
#include "wire/hostlist.h"

enum {
    REPORT_MAX_ROWS = 14
};

// Like nodes. Tasks and items are sums; the other figures are means.
typedef struct {
    wire_hostlist_t names;
    size_t count;
    report_node_t total;
} report_row_t;

// Groups the nodes, fastest first. Returns the number of rows, or -1 if memory ran out.
int report_rows(const report_t *report, report_row_t rows[REPORT_MAX_ROWS]);

typedef struct {
    int64_t items;        // -1 if the program gave DWM no work
    double reference;     // the score that is 100%
    double ideal_s;       // had no task been idle
    double equal_split_s; // an estimate, from each node's measured rate
    double predicted_s;   // the job's run time, by --dwm-runtime and the nodes' usable speeds
} report_summary_t;

report_summary_t report_summary(const report_t *report);

#endif
