// SPDX-License-Identifier: MIT
// Cuts a report's figures down to what its JSON keeps.
#include <math.h>
#include <stdlib.h>

#include "report/json.h"
#include "report/resources.h"
#include "report/rows.h"

static double with_digits(double figure, int digits)
{
    char text[32];
    snprintf(text, sizeof text, "%.*g", digits, figure);
    return isfinite(figure) ? strtod(text, NULL) : NAN;
}

double report_as_saved(double figure)
{
    // A count of bytes keeps all its digits.
    return figure >= 1e6 && figure < 1e15 ? round(figure) : with_digits(figure, REPORT_FIGURE_DIGITS);
}

static void round_series(const report_t *report, float values[REPORT_MAX_INTERVALS], bool holds_peaks)
{
    int count = report_intervals(report), stride = report_series_stride(report);
    for (int first = 0; first < REPORT_MAX_INTERVALS; first += stride) {
        double sum = 0, peak = 0;
        int length = 0;
        for (; length < stride && first + length < count; length++) {
            double value = isfinite(values[first + length]) ? fmax(0, values[first + length]) : 0;
            sum += value;
            peak = fmax(peak, value);
        }
        // Below a thousandth, no series says anything.
        double value = round(1e3 * (holds_peaks ? peak : sum / fmax(1, length))) / 1e3;
        value = value > 0 ? with_digits(value, REPORT_SERIES_DIGITS) : 0;
        for (int i = first; i < first + stride; i++)
            values[i] = i < count ? value : 0;
    }
}

static void round_resources(const report_t *report, wire_resources_t *used)
{
#define X(name) used->name = used->name >= 0 ? report_as_saved(used->name) : NAN;
    WIRE_RESOURCE_FIGURES(X)
#undef X
    for (int series = 0; series < WIRE_SERIES_COUNT; series++)
        round_series(report, used->series[series], series == WIRE_SERIES_RSS);
}

void report_round(report_t *report, report_node_t *nodes, wire_placement_t *placement)
{
    report->elapsed_s = report_as_saved(report->elapsed_s);
    report->work_s = report_as_saved(report->work_s);
    report->runtime_s = report_as_saved(report->runtime_s);
    if (placement)
        placement->reference = report_as_saved(placement->reference);
    for (report_node_t *node = nodes; node < nodes + report->node_count; node++) {
        node->speed = report_as_saved(node->speed);
        node->load = report_as_saved(node->load);
        node->usable = report_as_saved(node->usable);
        node->idle = report_as_saved(node->idle);
        node->absent = report_as_saved(node->absent);
        node->yielded_s = report_as_saved(node->yielded_s);
        node->cpu_s = report_as_saved(node->cpu_s);
        node->run_s = report_as_saved(node->run_s);
        node->run_sd_s = report_as_saved(node->run_sd_s);
        if (!node->used)
            continue;
        // Other runs may have shared the node, so the commands' own account is the better one.
        if (report->commands)
            node->used->cpu_s = node->cpu_s;
        round_resources(report, node->used);
    }
}
