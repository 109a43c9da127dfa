// SPDX-License-Identifier: MIT
// What the judges of a verdict share. Each looks for one kind of cause.
#ifndef DWM_REPORT_JUDGE_H
#define DWM_REPORT_JUDGE_H

#include "report/rows.h"
#include "report/verdict.h"

typedef struct {
    const report_t *report;
    report_verdict_t *verdict;
    report_node_t *picked; // has room for all nodes
    size_t picked_count;
    bool lacks_memory;
} judge_t;

// Words the verdict and returns its cause; or leaves it alone and returns REPORT_HEALTHY.
typedef report_cause_t judge_f(judge_t *judge);

judge_f judge_delays, judge_script_node;
judge_f judge_threads, judge_nodes, judge_gpus, judge_cores, judge_memory;

// Adds to one of the verdict's texts.
#define judge_add(text, ...) judge_append(text, sizeof(text), "", __VA_ARGS__)
#define judge_flag(judge, ...)                                                                               \
    judge_append((judge)->verdict->flags, sizeof(judge)->verdict->flags, " ", __VA_ARGS__)
__attribute__((format(printf, 4, 5))) void judge_append(char *text, size_t size, const char *separator,
                                                        const char *format, ...);

void judge_pick(judge_t *judge, const report_node_t *node);
// Sums up the nodes picked so far, and starts afresh.
void judge_take(judge_t *judge, report_row_t *row);
// Likewise, and makes them the verdict's nodes.
void judge_blame(judge_t *judge, report_row_t *row);

// Whether the work was started on only a part of its job's nodes or tasks.
bool judge_is_partial(const report_t *report);
// Whether select/dwm took the nodes that it liked best, and so will do that again.
bool judge_is_steered(const report_t *report);
bool judge_has_policy(const report_t *report, const char *policy);
// Adds the flags for so many nodes, that have this share of the tasks.
void judge_resize(judge_t *judge, size_t nodes, double share);

#endif
