// SPDX-License-Identifier: MIT
// Names the one thing that cost a run the most, and what to submit next time. It is a pure function of the
// report.
#ifndef DWM_REPORT_VERDICT_H
#define DWM_REPORT_VERDICT_H

#include "report/report.h"

typedef enum {
    REPORT_HEALTHY,
    REPORT_SLOW_NODE,
    REPORT_OWNER_LOAD,
    REPORT_UNEVEN_WORK,
    REPORT_NETWORK,
    REPORT_SLOW_SCRIPT_NODE,
    REPORT_TOO_MANY_THREADS,
    REPORT_UNUSED_NODES,
    REPORT_UNUSED_GPUS,
    REPORT_UNUSED_CORES,
    REPORT_UNUSED_MEMORY,
    REPORT_CAUSE_COUNT,
} report_cause_t;

// Where the flags go.
typedef enum {
    REPORT_FOR_JOB,     // on the line that submits it, in place of any like ones
    REPORT_FOR_STEP,    // likewise on the step's srun, which uses only a part of its job
    REPORT_FOR_COMMAND, // before the command, in the batch script
} report_scope_t;

// The texts hold nodes' names as they came, so print them as users' text. Any may be "".
typedef struct {
    report_cause_t cause;
    report_scope_t scope;
    bool is_from_speeds; // the ranks' waits were not measured
    double predicted_s;  // the run's time once the remedy is followed; NAN if there is no telling
    char nodes[128];     // a hostlist of those that the finding is about
    char flags[320];
    char finding[480], remedy[640]; // the remedy ends with the flags
} report_verdict_t;

// Returns false if memory ran out.
bool report_find_verdict(const report_t *report, report_verdict_t *verdict);

// As in JSON.
const char *report_cause_key(report_cause_t cause);
const char *report_scope_key(report_scope_t scope);

#endif
