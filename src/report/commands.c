// SPDX-License-Identifier: MIT
#include "report/commands.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "report/rows.h"

// Of a node's mean run time: its standard error, and the standard deviation of one command.
static const double MOST_ERROR = 0.1, MOST_DEVIATION = 1;
// A command that fails mostly does so before its work is done.
static const double MOST_FAILED = 0.05;
// Under a CPU quota or load, a command that only computes still gets a small share of its run time.
static const double LEAST_CPU_SHARE = 0.08;
// Starting a shell and a program or two takes less than this.
static const double LEAST_CPU_S = 0.01;
// Benchmarks and unlike programs differ by less than this.
static const double MOST_RATIO = 1.6;

enum {
    FEW_COMMANDS = 10
};

// The spread of a few commands shows little: a node's only one may be the longest of all. So their mean must
// be near that of the node with the most, but for what the speeds explain.
static bool mean_is_expected(const report_node_t *node, const report_node_t *usual, bool computes)
{
    double ratio = (node->run_s / node->items) / (usual->run_s / usual->items);
    double by_speed = computes ? usual->usable / node->usable : 1;
    return ratio <= MOST_RATIO * fmax(1, by_speed) && ratio >= fmin(1, by_speed) / MOST_RATIO;
}

bool report_commands_are_alike(const report_t *report)
{
    const report_node_t *usual = report->nodes;
    EACH_NODE (node, report)
        if (node->items > usual->items)
            usual = node;
    bool computes = report_commands_compute(report);
    double count = 0;
    EACH_NODE (node, report) {
        if (node->items <= 0)
            continue;
        double deviation = node->run_sd_s * node->items / node->run_s;
        if (!(deviation <= fmin(MOST_DEVIATION, MOST_ERROR * sqrt(node->items))) ||
            (node->items < FEW_COMMANDS && !mean_is_expected(node, usual, computes)))
            return false;
        count += node->items;
    }
    return report->commands->failed <= MOST_FAILED * count;
}

bool report_commands_compute(const report_t *report)
{
    EACH_NODE (node, report)
        if (node->items > 0 && node->cpu_s >= fmax(LEAST_CPU_SHARE * node->run_s, LEAST_CPU_S * node->items))
            return true;
    return false;
}

double report_commands_wait_s(const report_t *report)
{
    double least_s = INFINITY;
    EACH_NODE (node, report)
        if (node->items > 0)
            least_s = fmin(least_s, fmax(0, node->run_s - node->cpu_s) / node->items);
    return least_s;
}

const char *report_describe_idle_cpus(const report_t *report, char text[REPORT_IDLE_CPUS_BYTES])
{
    const report_idle_cpus_t *idle = report->commands ? &report->commands->idle : NULL;
    if (!idle || idle->cpus == 0 || report->problem)
        return NULL;
    snprintf(text, REPORT_IDLE_CPUS_BYTES,
             "%" PRId64 " of %" PRId64
             " CPUs were idle, since each task runs one command at a time; sdwm run -c%" PRId64
             " runs %" PRId64 " at once",
             idle->cpus - idle->tasks * idle->command_cpus, idle->cpus, idle->command_cpus, idle->would_run);
    return text;
}

bool report_counts_interpreters(const report_t *report)
{
    return report->commands && report->command && !strcmp(report->command, REPORT_EXECUTOR);
}
