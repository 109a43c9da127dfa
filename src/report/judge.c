// SPDX-License-Identifier: MIT
#include "report/judge.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "report/resources.h"

void judge_append(char *text, size_t size, const char *separator, const char *format, ...)
{
    size_t length = strlen(text);
    snprintf(text + length, size - length, "%s", length ? separator : "");
    length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, size - length, format, arguments);
    va_end(arguments);
}

void judge_pick(judge_t *judge, const report_node_t *node)
{
    judge->picked[judge->picked_count++] = *node;
}

void judge_take(judge_t *judge, report_row_t *row)
{
    report_row_fill(row, judge->picked, judge->picked_count);
    judge->picked_count = 0;
}

void judge_blame(judge_t *judge, report_row_t *row)
{
    judge_take(judge, row);
    judge_add(judge->verdict->nodes, "%s", row->total.name);
}

static double count_tasks(const report_t *report)
{
    double tasks = 0;
    EACH_NODE (node, report)
        tasks += node->tasks;
    return tasks;
}

bool judge_is_partial(const report_t *report)
{
    const wire_job_t *asked = report->asked;
    EACH_NODE (node, report)
        if (node->tasks == 0 && node->has_other_work)
            return true;
    if (!asked || report->launcher != REPORT_BY_SRUN)
        return false;
    return report->node_count < asked->nodes ||
           count_tasks(report) < (asked->tasks ? asked->tasks : (double)asked->tasks_per_node * asked->nodes);
}

bool judge_is_steered(const report_t *report)
{
    const wire_placement_t *placement = report->placement;
    for (uint32_t i = 0; placement && i < placement->group_count; i++)
        if (strstr(placement->groups[i].reason, "--nodelist") ||
            strstr(placement->groups[i].reason, "Weight="))
            return false;
    return placement && !strstr(placement->note, "Slurm");
}

bool judge_has_policy(const report_t *report, const char *policy)
{
    return report->placement && strcmp(report->placement->policy, policy) == 0;
}

void judge_resize(judge_t *judge, size_t nodes, double share)
{
    const report_t *report = judge->report;
    const wire_job_t *asked = report->asked;
    double tasks = count_tasks(report), gpus = 0;
    bool is_partial = judge_is_partial(report);
    judge_flag(judge, "-N%zu", nodes);
    // A count for each node, or none, shrinks by itself. A step would inherit its job's.
    if (asked && asked->tasks && !is_partial)
        judge_flag(judge, "-n%.0f", fmax(nodes, round(share * asked->tasks)));
    else if (is_partial || (!asked && report->launcher == REPORT_BY_SRUN && tasks > report->node_count))
        judge_flag(judge, "-n%.0f", fmax(nodes, round(share * tasks)));
    EACH_NODE (node, report)
        gpus += fmax(0, report_used(node)->gpus);
    if (asked && asked->gpu_options & 1U << WIRE_GPUS_PER_JOB && gpus > 0 && !is_partial)
        judge_flag(judge, "--gpus=%.0f", fmax(nodes, round(share * gpus)));
}
