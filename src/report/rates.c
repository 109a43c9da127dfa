// SPDX-License-Identifier: MIT
#include "report/rates.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "report/commands.h"
#include "report/rows.h"

// Benchmarks and unlike programs differ by less than this.
static const double SLOW = 0.6;
// Nodes whose speeds differ by this factor show whether items follow the benchmark.
static const double UNLIKE = 1.5;
// A node that lost or redid this share of its time has no true rate.
static const double DISTURBED = 0.05;
// A load counts if it leaves less than this of a node's speed.
static const double LOADED = 0.75;

enum {
    LEAST_ITEMS = 30 // of a node, for their costs to even out
};

// Items in a second of one task, for each point of the benchmark. NAN if the node cannot be judged.
static double pace_of(const report_t *report, const report_node_t *node)
{
    double busy_s = report->work_s * (1 - node->idle);
    report_spent_t spent = report_spent(report, node, 1);
    bool was_disturbed =
        node->yielded_s > 0 || spent.share[REPORT_LOST] + spent.share[REPORT_REDONE] > DISTURBED;
    bool is_known =
        node->items >= LEAST_ITEMS && busy_s >= REPORT_LEAST_S && node->speed > 0 && !was_disturbed;
    return is_known ? node->items / (busy_s * node->tasks * node->speed) : NAN;
}

static int by_value(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

// The same, for the part of a command that is not spent waiting.
static double pace_without_wait(const report_t *report, const report_node_t *node, double wait_s)
{
    double pace = pace_of(report, node);
    return wait_s > 0 && !isnan(pace) ? 1 / fmax(DBL_EPSILON, 1 / pace - wait_s * node->speed) : pace;
}

// The median, so that one node with a GPU does not make the others look slow. Returns false without memory.
static bool find_usual_pace(const report_t *report, double wait_s, double *usual)
{
    double *paces = calloc(report->node_count + 1, sizeof *paces);
    size_t count = 0;
    if (!paces)
        return false;
    EACH_NODE (node, report)
        count += isfinite(paces[count] = pace_without_wait(report, node, wait_s));
    qsort(paces, count, sizeof *paces, by_value);
    *usual = count > 1 ? paces[count / 2] : NAN;
    free(paces);
    return true;
}

// The part of a command's time that no faster node shortens. Time without a CPU is an upper bound on that,
// but a loose one under CPU quotas. There, two unlike nodes that both keep the usual pace give a better one.
static double find_wait_s(const report_t *report, double usual_pace)
{
    const report_node_t *slow = NULL, *fast = NULL;
    EACH_NODE (node, report) {
        double ratio = pace_of(report, node) / usual_pace;
        if (!(ratio >= REPORT_ALIKE && ratio <= 1 / REPORT_ALIKE))
            continue;
        if (!slow || node->speed < slow->speed)
            slow = node;
        if (!fast || node->speed > fast->speed)
            fast = node;
    }
    double wait_s = report_commands_wait_s(report);
    if (!slow || fast->speed < UNLIKE * slow->speed)
        return wait_s;
    double fitted_s = (1 / pace_of(report, fast) - 1 / pace_of(report, slow)) / (fast->speed - slow->speed);
    return fmin(wait_s, fmax(0, fitted_s));
}

bool report_find_rates(const report_t *report, report_rates_t *rates)
{
    *rates = (report_rates_t){.report = report};
    if (!find_usual_pace(report, 0, &rates->usual_pace))
        return false;
    rates->wait_s = report->commands ? find_wait_s(report, rates->usual_pace) : 0;
    return find_usual_pace(report, rates->wait_s, &rates->usual_pace_without_wait);
}

// The node gets the benefit of any doubt on how long items wait.
bool report_is_slow(const report_rates_t *rates, const report_node_t *node, double *ratio)
{
    double pace = pace_of(rates->report, node);
    *ratio = fmax(pace / rates->usual_pace,
                  pace * (rates->wait_s * node->speed + 1 / rates->usual_pace_without_wait));
    return *ratio < SLOW;
}

bool report_load_explains(const report_node_t *node, double ratio)
{
    double left = node->usable / node->speed;
    return node->load > 0 && left < LOADED && ratio >= SLOW * left;
}

bool report_ignores_speed(const report_rates_t *rates)
{
    double least = INFINITY, most = 0;
    bool some_seem_slow = false;
    EACH_NODE (node, rates->report) {
        double pace = pace_of(rates->report, node);
        least = fmin(least, pace * node->speed);
        most = fmax(most, pace * node->speed);
        some_seem_slow |=
            pace < SLOW * rates->usual_pace && !report_load_explains(node, pace / rates->usual_pace);
    }
    return some_seem_slow && least >= REPORT_ALIKE * most;
}
