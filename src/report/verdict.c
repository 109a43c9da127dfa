// SPDX-License-Identifier: MIT
#include "report/verdict.h"

#include <math.h>
#include <stdlib.h>

#include "report/judge.h"

// The first that finds something has the word. A cause comes before those that it would mimic: crowded
// threads and idle nodes both look like uneven work. Lost time then comes before what was merely held.
static const struct {
    judge_f *judge;
    bool holds_for_shared_work; // where DWM deals the work, advice.c knows the time better
    bool needs_whole_run;       // a program that failed might have used the rest later
} JUDGES[] = {
    {judge_threads, true, false}, {judge_script_node, false, false}, {judge_nodes, false, true},
    {judge_delays, false, false}, {judge_gpus, true, true},          {judge_cores, false, true},
    {judge_memory, true, true},
};

const char *report_cause_key(report_cause_t cause)
{
    static const char *const keys[REPORT_CAUSE_COUNT] = {
        [REPORT_SLOW_NODE] = "slow_node",
        [REPORT_OWNER_LOAD] = "owner_load",
        [REPORT_UNEVEN_WORK] = "uneven_work",
        [REPORT_NETWORK] = "network",
        [REPORT_SLOW_SCRIPT_NODE] = "slow_script_node",
        [REPORT_TOO_MANY_THREADS] = "too_many_threads",
        [REPORT_UNUSED_NODES] = "unused_nodes",
        [REPORT_UNUSED_GPUS] = "unused_gpus",
        [REPORT_UNUSED_CORES] = "unused_cores",
        [REPORT_UNUSED_MEMORY] = "unused_memory",
    };
    return keys[cause];
}

const char *report_scope_key(report_scope_t scope)
{
    static const char *const keys[] = {
        [REPORT_FOR_JOB] = "job", [REPORT_FOR_STEP] = "step", [REPORT_FOR_COMMAND] = "command"};
    return keys[scope];
}

static void add_flags_to_remedy(report_verdict_t *verdict)
{
    if (!*verdict->flags)
        return;
    judge_add(verdict->remedy, "%s%snext time try: %s%s", *verdict->remedy ? "; " : "",
              verdict->scope == REPORT_FOR_STEP ? "for this step, " : "", verdict->flags,
              verdict->scope == REPORT_FOR_COMMAND ? " COMMAND" : "");
}

bool report_find_verdict(const report_t *report, report_verdict_t *verdict)
{
    *verdict = (report_verdict_t){.predicted_s = NAN};
    // The figures of a step that broke off are not whole, and those of a run of commands are not its own.
    if (report->problem || report->recovered || report->commands || report->elapsed_s < REPORT_LEAST_S)
        return true;
    judge_t judge = {
        .report = report, .verdict = verdict, .picked = calloc(report->node_count + 1, sizeof *judge.picked)};
    bool shares_work = report_summary(report).items >= 0;
    judge.lacks_memory = !judge.picked;
    for (size_t i = 0; i < sizeof JUDGES / sizeof *JUDGES && !verdict->cause && !judge.lacks_memory; i++) {
        judge.picked_count = 0;
        if ((!shares_work || JUDGES[i].holds_for_shared_work) &&
            !((report->has_failed || report_is_elastic(report)) && JUDGES[i].needs_whole_run))
            verdict->cause = JUDGES[i].judge(&judge);
    }
    add_flags_to_remedy(verdict);
    free(judge.picked);
    return !judge.lacks_memory;
}
