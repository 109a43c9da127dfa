// SPDX-License-Identifier: MIT
// The figures that renderings derive from a report.
#ifndef DWM_REPORT_ROWS_H
#define DWM_REPORT_ROWS_H

#include "common/hostlist.h"
#include "report/report.h"

enum {
    REPORT_MAX_ROWS = 14
};

// Less time than this is not worth a word, and too short to judge by.
static const double REPORT_LEAST_S = 2;
// Speeds and rates within this of each other count as one.
static const double REPORT_ALIKE = 0.88;

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare
#define EACH_NODE(node, report)                                                                              \
    for (const report_node_t *node = (report)->nodes; node < (report)->nodes + (report)->node_count; node++)
// NOLINTEND(bugprone-macro-parentheses)

// Like nodes. Tasks and items are sums; the other figures are means. It points into itself, so do not copy
// it.
typedef struct {
    wire_hostlist_t names;
    size_t count;
    report_node_t total;
    report_timeline_t timeline;
    wire_resources_t used;
} report_row_t;

// Sums up these nodes, and sorts them by name.
void report_row_fill(report_row_t *row, report_node_t *nodes, size_t count);
// For qsort: nodes in the natural order of their names.
int report_by_name(const void *left, const void *right);

// Groups the nodes, fastest first. Returns the number of rows, which is at most `most`; or -1 if memory ran
// out.
int report_rows(const report_t *report, report_row_t *rows, int most);

typedef struct {
    int64_t items;        // -1 if the program gave DWM no work
    double reference;     // the score that is 100%
    double ideal_s;       // had no task been idle
    double equal_split_s; // an estimate, from each node's measured rate; NAN where commands differ much
    double predicted_s;   // the job's run time, by --dwm-runtime and the nodes' usable speeds
} report_summary_t;

report_summary_t report_summary(const report_t *report);

// Whether the job has given nodes back, or borrowed some.
bool report_is_elastic(const report_t *report);

// What to call one of the report's items: "command" or "item".
const char *report_item_word(const report_t *report);

// How many intervals the report's timelines have.
int report_intervals(const report_t *report);
// In these two, each node weighs as much as it has tasks.
report_timeline_t report_mean_timeline(const report_node_t *nodes, size_t count);

typedef struct {
    double tasks;
    double share[REPORT_USE_COUNT]; // of the whole step
} report_spent_t;

report_spent_t report_spent(const report_t *report, const report_node_t *nodes, size_t count);

#endif
