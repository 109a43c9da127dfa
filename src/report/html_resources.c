// SPDX-License-Identifier: MIT
// The page's charts of what the nodes used. Each series has a table, whose lanes share one scale.
#include <inttypes.h>
#include <math.h>

#include "report/html.h"
#include "report/resources.h"

enum {
    LEVELS = 50,
    MAX_OPEN_ROWS = 8, // with more, only the first charts are unfolded
};

typedef enum {
    IN_CPUS,
    IN_PERCENT,
    IN_BYTES,
    IN_BYTES_PER_S,
} unit_t;

static const struct {
    wire_series_t series;
    const char *title;
    unit_t unit;
    report_use_t colour;
} CHARTS[WIRE_SERIES_COUNT] = {
    {WIRE_SERIES_MPI_WAIT, "Time in MPI", IN_PERCENT, REPORT_IDLE},
    {WIRE_SERIES_CPU, "CPUs in use", IN_CPUS, REPORT_WORK},
    {WIRE_SERIES_GPU_USE, "GPU use", IN_PERCENT, REPORT_WORK},
    {WIRE_SERIES_CPU_WAIT, "Threads waiting for a CPU", IN_CPUS, REPORT_LOST},
    {WIRE_SERIES_LOAD, "Local load, in CPUs", IN_CPUS, REPORT_YIELDED},
    {WIRE_SERIES_RSS, "Memory", IN_BYTES, REPORT_REDONE},
    {WIRE_SERIES_READ, "Reading, each second", IN_BYTES_PER_S, REPORT_STARTUP},
    {WIRE_SERIES_WRITTEN, "Writing, each second", IN_BYTES_PER_S, REPORT_STARTUP},
};

static double given(const wire_resources_t *used, wire_series_t series)
{
    return series == WIRE_SERIES_CPU ? used->cpus : series == WIRE_SERIES_RSS ? used->memory_bytes : NAN;
}

static double peak_of(const report_t *report, const float *values)
{
    double peak = 0;
    for (int i = 0; i < report_intervals(report); i++)
        peak = fmax(peak, values[i]);
    return peak;
}

static double mean_of(const report_t *report, const float *values)
{
    double sum = 0;
    for (int i = 0; i < report_intervals(report); i++)
        sum += values[i] * fmin(report->interval_s, report->elapsed_s - i * report->interval_s);
    return sum / report->elapsed_s;
}

static void put_value(FILE *out, double value, unit_t unit)
{
    if (unit == IN_CPUS)
        html_put_cell(out, value, value < 10 ? 2 : 0, "");
    else if (unit == IN_PERCENT)
        html_put_cell(out, 100 * value, 0, "%");
    else
        fprintf(out, "<td>%s", report_bytes(value).text);
}

static void put_lane(const html_page_t *page, const report_row_t *row, int chart, double top)
{
    const report_t *report = page->report;
    wire_series_t series = CHARTS[chart].series;
    const float *values = row->used.series[series];
    int heights[REPORT_MAX_INTERVALS];
    for (int i = 0; i < REPORT_MAX_INTERVALS; i++)
        heights[i] = lround(LEVELS * fmin(1, values[i] / top));
    html_begin_row(page->out, row);
    html_begin_lane(page, LEVELS);
    html_put_area(page, CHARTS[chart].colour, heights, LEVELS);
    fputs("</svg>", page->out);
    // These two are known better than their series tell.
    put_value(page->out, series == WIRE_SERIES_MPI_WAIT ? row->used.mpi_wait : mean_of(report, values),
              CHARTS[chart].unit);
    put_value(page->out, series == WIRE_SERIES_RSS ? row->used.max_rss_bytes : peak_of(report, values),
              CHARTS[chart].unit);
    if (isnan(given(&row->used, series)))
        fputs("<td>", page->out);
    else
        put_value(page->out, given(&row->used, series), CHARTS[chart].unit);
}

// The value at the top of the chart's lanes, or 0 if there is nothing to show.
static double top_of(const html_page_t *page, int chart)
{
    double peak = 0, cpus = 0;
    for (const report_row_t *row = page->rows; row < page->rows + page->row_count; row++) {
        peak = fmax(peak, peak_of(page->report, row->used.series[CHARTS[chart].series]));
        cpus = fmax(cpus, row->used.cpus);
    }
    if (peak == 0)
        return 0;
    return fmax(peak, CHARTS[chart].unit == IN_PERCENT ? 1 : CHARTS[chart].unit == IN_CPUS ? cpus : 0);
}

void html_put_resources(const html_page_t *page)
{
    int shown = 0;
    for (int chart = 0; chart < WIRE_SERIES_COUNT; chart++) {
        double top = top_of(page, chart);
        if (top == 0)
            continue;
        if (shown++ == 0)
            fputs("<h2>What the nodes used</h2>\n", page->out);
        fprintf(page->out, "<details%s><summary>%s</summary>",
                page->row_count <= MAX_OPEN_ROWS || shown == 1 ? " open" : "", CHARTS[chart].title);
        html_begin_lanes(page, "lanes used");
        bool is_given = CHARTS[chart].series == WIRE_SERIES_CPU || CHARTS[chart].series == WIRE_SERIES_RSS;
        fprintf(page->out, "<th>Mean<th>Peak<th>%s<tbody>", is_given ? "Given" : "");
        for (const report_row_t *row = page->rows; row < page->rows + page->row_count; row++)
            if (row->total.tasks > 0)
                put_lane(page, row, chart, top);
        fputs("</table></details>\n", page->out);
    }
}

void html_put_peaks(const html_page_t *page)
{
    static const size_t MOST_ROWS = 20;
    const report_peaks_t *peaks = &page->report->peaks;
    if (peaks->count == 0)
        return;
    FILE *out = page->out;
    fprintf(out, "<h2>Peak memory of commands</h2>\n<p>The mean is %s.%s</p>\n",
            report_bytes(report_peaks_mean_bytes(peaks)).text,
            peaks->measured > MOST_ROWS ? " These are the largest." : "");
    fputs("<table><thead><tr><th>Number<th class=wide>Command<th>Node<th style=width:6em>Peak<tbody>", out);
    for (size_t i = 0; i < peaks->count && i < MOST_ROWS; i++) {
        const report_peak_t *peak = &peaks->largest[i];
        fprintf(out, "<tr><td>%" PRIu64 "<td class=wide>", peak->number);
        html_put(out, "<code>", peak->command, "</code>");
        fputs("<td>", out);
        html_put(out, "", peak->node, "");
        fprintf(out, "<td>%s", report_bytes(peak->bytes).text);
    }
    fputs("</table>\n", out);
}
