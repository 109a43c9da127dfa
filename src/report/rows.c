// SPDX-License-Identifier: MIT
#include "report/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/commands.h"
#include "report/resources.h"

// In less time, a node's rate is mostly that of its start.
static const double LEAST_BUSY_S = 0.25;
// Nodes this close in speed and load share a row. The margin widens until the rows fit.
static const double FIRST_MARGIN = 0.08;

report_id_t report_id(const report_t *report)
{
    report_id_t id;
    if (report->array_job)
        snprintf(id.text, sizeof id.text, "%u_%u", report->array_job, report->array_task);
    else
        snprintf(id.text, sizeof id.text, "%u", report->job);
    return id;
}

static double known_or(double value, double fallback)
{
    return isnan(value) ? fallback : value;
}

int report_by_name(const void *left, const void *right)
{
    return strverscmp(((const report_node_t *)left)->name, ((const report_node_t *)right)->name);
}

static bool near(double a, double b, double margin)
{
    return isnan(a) || isnan(b) ? !isnan(a) == !isnan(b) : a == b || fabs(a - b) <= margin * fmax(a, b);
}

// Nodes of one speed may still have had very different runs.
static bool ran_alike(const report_node_t *a, const report_node_t *b, double margin)
{
    const wire_resources_t *x = report_used(a), *y = report_used(b);
    return !a->tasks == !b->tasks && a->is_lent == b->is_lent &&
           near(known_or(a->yielded_s, 0) + 1, known_or(b->yielded_s, 0) + 1, margin) &&
           !(fabs(x->mpi_wait - y->mpi_wait) > 2 * margin) &&
           near(known_or(x->mean_load, 0) + 3, known_or(y->mean_load, 0) + 3, margin) &&
           (a->items >= 0 || near(known_or(x->cpu_s, 0) + 1, known_or(y->cpu_s, 0) + 1, 3 * margin));
}

// Moves the fastest node, and all that are like it, to the front. Returns how many they are.
static size_t gather_row(report_node_t *nodes, size_t count, double margin)
{
    report_node_t fastest = nodes[0];
    for (size_t i = 1; i < count; i++)
        if (known_or(nodes[i].usable, -1) > known_or(fastest.usable, -1))
            fastest = nodes[i];
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        report_node_t node = nodes[i];
        if (near(fastest.usable, node.usable, margin) &&
            (margin > 1 || (near(fastest.speed, node.speed, margin) && ran_alike(&fastest, &node, margin)))) {
            nodes[i] = nodes[length];
            nodes[length++] = node;
        }
    }
    return length;
}

static bool rows_fit(report_node_t *nodes, size_t count, double margin, int most)
{
    size_t gathered = 0;
    for (int rows = 0; rows < most && gathered < count; rows++)
        gathered += gather_row(nodes + gathered, count - gathered, margin);
    return gathered == count;
}

void report_row_fill(report_row_t *row, report_node_t *nodes, size_t count)
{
    *row = (report_row_t){.count = count, .total.yielded_s = NAN};
    qsort(nodes, count, sizeof *nodes, report_by_name);
    for (const report_node_t *node = nodes; node < nodes + count; node++) {
        // Several jobs may have lent the same node.
        if (node == nodes || strcmp(node[-1].name, node->name) != 0)
            wire_hostlist_add(&row->names, node->name);
        row->total.tasks += node->tasks;
        row->total.items += node->items > 0 ? node->items : 0;
        row->total.speed += node->speed / count;
        row->total.load += node->load / count;
        row->total.usable += node->usable / count;
        row->total.idle += node->idle / count;
        if (!isnan(node->yielded_s))
            row->total.yielded_s = known_or(row->total.yielded_s, 0) + node->yielded_s / count;
    }
    row->timeline = report_mean_timeline(nodes, count);
    row->total.timeline = &row->timeline;
    report_mean_resources(nodes, count, &row->used);
    row->total.used = &row->used;
    row->total.name = wire_hostlist_finish(&row->names);
}

int report_rows(const report_t *report, report_row_t *rows, int most)
{
    size_t count = report->node_count;
    if (count == 0)
        return 0;
    report_node_t *nodes = calloc(count, sizeof *nodes);
    if (!nodes)
        return -1;
    memcpy(nodes, report->nodes, count * sizeof *nodes);

    double margin = FIRST_MARGIN;
    while (margin <= 1 && !rows_fit(nodes, count, margin, most))
        margin *= 1.3;
    int row_count = 0;
    for (size_t i = 0, length; i < count; i += length) {
        length = row_count + 1 < most ? gather_row(nodes + i, count - i, margin) : count - i;
        report_row_fill(&rows[row_count++], nodes + i, length);
    }
    free(nodes);
    return row_count;
}

bool report_is_elastic(const report_t *report)
{
    EACH_NODE (node, report)
        if (node->is_lent || node->absent > 0)
            return true;
    return false;
}

// For commands whose count says nothing of their cost: the busy time, spread evenly over all tasks.
static double spread_busy_s(const report_t *report, bool by_speed)
{
    double busy = 0, power = 0;
    EACH_NODE (node, report) {
        double weight =
            node->tasks * (1 - node->absent) * (by_speed && report->node_count > 1 ? node->usable : 1);
        busy += weight * (1 - node->idle);
        power += weight;
    }
    return report->work_s * busy / power;
}

static bool longest_ran_on_a_slower_node(const report_t *report)
{
    const char *name = report->commands->longest.node;
    double best = 0, own = NAN;
    EACH_NODE (node, report) {
        best = fmax(best, node->usable);
        if (name && strcmp(node->name, name) == 0)
            own = node->usable;
    }
    return own < best && !near(own, best, FIRST_MARGIN);
}

// Rates take items to be alike, and as small as one likes. A command is neither. `whole_s` is the time that
// the fastest task needs for an equal share of whole commands.
static void correct_for_commands(const report_t *report, double whole_s, report_summary_t *summary)
{
    double longest_s = report->commands->longest.run_s;
    bool computes = report_commands_compute(report);
    if (!report_commands_are_alike(report) || report_is_elastic(report)) {
        summary->ideal_s = report->work_s >= LEAST_BUSY_S ? spread_busy_s(report, computes) : NAN;
        summary->equal_split_s = NAN;
    } else if (!isnan(summary->equal_split_s)) {
        summary->equal_split_s = fmax(summary->equal_split_s, fmax(whole_s, longest_s));
        summary->ideal_s = fmax(summary->ideal_s, whole_s);
    }
    // How long it would have taken on a faster node is not known.
    if (summary->ideal_s < longest_s)
        summary->ideal_s = computes && longest_ran_on_a_slower_node(report) ? NAN : longest_s;
    if (summary->ideal_s > report->work_s)
        summary->ideal_s = report->work_s;
}

report_summary_t report_summary(const report_t *report)
{
    report_summary_t summary = {.items = -1, .reference = NAN};
    double tasks = 0, total_rate = 0, least_task_rate = INFINITY, most_task_rate = 0;
    double power = 0, least_usable = INFINITY;
    EACH_NODE (node, report) {
        summary.reference = fmax(summary.reference, node->speed);
        if (node->tasks == 0)
            continue;
        if (node->items >= 0)
            summary.items = (summary.items > 0 ? summary.items : 0) + node->items;
        double busy_s = report->work_s * (1 - node->idle);
        double rate = node->items > 0 && busy_s >= LEAST_BUSY_S ? node->items / busy_s : NAN;
        tasks += node->tasks;
        power += node->tasks * node->usable;
        least_usable = fmin(least_usable, node->usable);
        total_rate += rate;
        least_task_rate = fmin(least_task_rate, rate / node->tasks);
        most_task_rate = fmax(most_task_rate, rate / node->tasks);
    }
    if (report->placement)
        summary.reference = known_or(report->placement->reference, summary.reference);
    // Tasks that share no work wait for the slowest.
    double speed = summary.items < 0 ? least_usable : power / tasks;
    summary.predicted_s =
        report->runtime_s > 0 && power > 0 ? report->runtime_s * summary.reference / speed : NAN;
    if (report->placement && report->placement->forecast.count)
        summary.predicted_s = summary.predicted_s * (1 - report->placement->comm_permille / 1e3) +
                              report->runtime_s * report->placement->forecast.communicate / 1e3;
    // A node without a measured rate leaves both times unknown.
    bool known = isfinite(total_rate) && total_rate > 0;
    summary.ideal_s = known ? summary.items / total_rate : NAN;
    summary.equal_split_s = known ? summary.items / tasks / least_task_rate : NAN;
    if (report->commands && summary.items > 0)
        correct_for_commands(report, ceil(summary.items / tasks) / most_task_rate, &summary);
    // How much sooner the other CPUs would have ended it is not known.
    if (report->commands && report->commands->idle.cpus > 0)
        summary.ideal_s = NAN;
    return summary;
}

const char *report_item_word(const report_t *report)
{
    return report_counts_interpreters(report) ? "Python interpreter" : report->commands ? "command" : "item";
}

int report_intervals(const report_t *report)
{
    return report->interval_s > 0 ? fmin(REPORT_MAX_INTERVALS, ceil(report->elapsed_s / report->interval_s))
                                  : 0;
}

report_timeline_t report_mean_timeline(const report_node_t *nodes, size_t count)
{
    double tasks = 0, shares[REPORT_MAX_INTERVALS][REPORT_USE_COUNT] = {0};
    for (size_t i = 0; i < count; i++)
        tasks += nodes[i].tasks;
    for (const report_node_t *node = nodes; node < nodes + count; node++)
        for (int use = 0; node->timeline && node->tasks > 0 && use < REPORT_USE_COUNT; use++)
            for (int i = 0; i < REPORT_MAX_INTERVALS; i++)
                shares[i][use] += node->timeline->percent[use][i] * (node->tasks / tasks / 100);
    report_timeline_t mean;
    for (int i = 0; i < REPORT_MAX_INTERVALS; i++)
        report_timeline_set(&mean, i, shares[i]);
    return mean;
}

report_spent_t report_spent(const report_t *report, const report_node_t *nodes, size_t count)
{
    report_spent_t spent = {0};
    for (size_t i = 0; i < count; i++)
        spent.tasks += nodes[i].tasks;
    for (int i = 0, intervals = report_intervals(report); i < intervals && spent.tasks > 0; i++) {
        double length_s = fmin(report->interval_s, report->elapsed_s - i * report->interval_s);
        double weight = length_s / report->elapsed_s / spent.tasks / 100;
        for (const report_node_t *node = nodes; node < nodes + count; node++)
            for (int use = 0; node->timeline && use < REPORT_USE_COUNT; use++)
                spent.share[use] += weight * node->tasks * node->timeline->percent[use][i];
    }
    return spent;
}
