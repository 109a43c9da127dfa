// SPDX-License-Identifier: MIT
// The page's timelines. Each is a lane: a small stacked chart, as wide as the step was long.
#include <math.h>
#include <stdlib.h>

#include "report/html.h"

enum {
    MAX_LANES = 1000, // in the list of all nodes; beyond that, neighbours share one
    MAX_STANDOUTS = 8,
    LEVELS = 100,
    THIN_LEVELS = 9, // one digit a step keeps a thousand lanes of any shape under 2 MiB
    MAX_TICKS = 8,
};

// A node stands out if it worked for this much less of the step than the mean.
static const double STANDOUT_SHARE = 0.1;
// Less than this would read as 0.0% in the legend.
static const double LEAST_SHOWN = 0.0005;

static const struct {
    const char *title, *meaning;
} USES[REPORT_USE_COUNT] = {
    [REPORT_WORK] = {"Work", "tasks had items to do"},
    [REPORT_REDONE] = {"Redone", "work that did not count: cut off, failed and retried, or beaten by a copy"},
    [REPORT_IDLE] = {"Idle", "tasks waited for items, or had ended before the step did"},
    [REPORT_YIELDED] = {"Yielded", "the owner needed the node"},
    [REPORT_LOST] = {"Lost", "tasks had died, or the node was lost"},
    [REPORT_STARTUP] = {"Start-up", "until the program could begin"},
};

static int top_of(const report_timeline_t *timeline, int use, int interval, int levels)
{
    int percent = 0;
    for (; use >= 0; use--)
        percent += timeline->percent[use][interval];
    return (percent * levels + 50) / 100;
}

// A layer reaches from the floor to its use's top, and lower ones are painted over it.
static void put_layer(FILE *out, const report_timeline_t *timeline, int use, int count, int levels)
{
    bool shows = false;
    for (int i = 0; i < count; i++)
        shows |= top_of(timeline, use, i, levels) > top_of(timeline, use - 1, i, levels);
    if (!shows)
        return;
    fprintf(out, "<path class=u%d d=\"M0 %d", use, levels);
    for (int i = 0, run; i < count; i += run) {
        int top = top_of(timeline, use, i, levels);
        for (run = 1; i + run < count && top_of(timeline, use, i + run, levels) == top;)
            run++;
        fprintf(out, "V%dh%d", levels - top, run);
    }
    fprintf(out, "V%d\"/>", levels);
}

static void put_lane(const html_page_t *page, const report_node_t *nodes, size_t count, int levels)
{
    const report_t *report = page->report;
    report_timeline_t timeline = report_mean_timeline(nodes, count);
    fprintf(page->out, "<td><svg viewBox=\"0 0 %.4g %d\" preserveAspectRatio=none>",
            report->elapsed_s / report->interval_s, levels);
    for (int use = REPORT_USE_COUNT - 1; use >= 0; use--)
        put_layer(page->out, &timeline, use, report_intervals(report), levels);
    fputs("</svg>", page->out);
    report_spent_t spent = report_spent(report, nodes, count);
    double *share = spent.share;
    html_put_cell(page->out, page->summary.items < 0 ? NAN : 100 * share[REPORT_WORK], 0, "%");
    html_put_cell(page->out, 100 * share[REPORT_IDLE], 0, "%");
    html_put_cell(
        page->out,
        100 * (share[REPORT_REDONE] + share[REPORT_YIELDED] + share[REPORT_LOST] + share[REPORT_STARTUP]), 0,
        "%");
}

static void put_row(const html_page_t *page, const report_row_t *row, int levels)
{
    html_begin_row(page->out, row);
    put_lane(page, &row->total, 1, levels);
}

static void begin_table(const html_page_t *page, const char *class)
{
    static const double STEPS[] = {1, 2, 5};
    double elapsed_s = page->report->elapsed_s;
    double unit_s = elapsed_s < 300 ? 1 : elapsed_s < 5 * 3600 ? 60 : 3600, tick = 0.001;
    for (int i = 1; elapsed_s / (tick * unit_s) > MAX_TICKS; i++)
        tick = STEPS[i % 3] * pow(10, floor(i / 3.0) - 3);
    fprintf(page->out, "<table class=\"%s\"><thead><tr><th><th class=axis>", class);
    // A label needs room on its right.
    for (int i = 0; i * tick * unit_s < 0.94 * elapsed_s; i++)
        fprintf(page->out, "<span style=\"left:%.2f%%\">%g %s</span>", 100 * i * tick * unit_s / elapsed_s,
                i * tick,
                unit_s == 1    ? "s"
                : unit_s == 60 ? "min"
                               : "h");
    fputs("<th>Work<th>Idle<th title=\"Redone, yielded, lost and start-up\">Other<tbody>", page->out);
}

static void put_legend(const html_page_t *page, const report_spent_t *spent)
{
    double rest = 1;
    fputs("<p class=legend>", page->out);
    for (int use = 0; use < REPORT_USE_COUNT; use++) {
        rest -= spent->share[use];
        if (spent->share[use] >= LEAST_SHOWN)
            fprintf(page->out, "<span title=\"%s\"><i class=u%d></i>%s <b>%.1f%%</b></span> ",
                    USES[use].meaning, use, USES[use].title, 100 * spent->share[use]);
    }
    if (rest >= LEAST_SHOWN)
        fprintf(page->out, "<span><i></i>%s <b>%.1f%%</b></span>",
                page->summary.items < 0 ? "Running, not measured"
                : page->report->problem ? "Not measured"
                                        : "Outside shared work",
                100 * rest);
    fputs("</p>\n", page->out);
}

// For a program that shares no work, all the time that is not accounted for.
static double useful_share(const html_page_t *page, const report_node_t *nodes, size_t count)
{
    report_spent_t spent = report_spent(page->report, nodes, count);
    double rest = 1;
    for (int use = 0; use < REPORT_USE_COUNT; use++)
        rest -= spent.share[use];
    return page->summary.items < 0 ? rest : spent.share[REPORT_WORK];
}

// A group's mean would hide the one node in a thousand that was lost.
static void put_standouts(const html_page_t *page)
{
    size_t count = page->report->node_count;
    double limit = useful_share(page, page->nodes, count) - STANDOUT_SHARE;
    for (size_t shown = 0; shown < MAX_STANDOUTS; shown++) {
        size_t worst = count;
        double least = limit;
        for (size_t i = shown; i < count; i++) {
            double share = useful_share(page, &page->nodes[i], 1);
            worst = share < least ? i : worst;
            least = fmin(least, share);
        }
        if (worst == count)
            return;
        report_node_t node = page->nodes[worst];
        page->nodes[worst] = page->nodes[shown];
        page->nodes[shown] = node;
        if (shown == 0)
            fputs("\n<tr><td colspan=5 class=part>The nodes that worked least", page->out);
        report_row_t row;
        report_row_fill(&row, &node, 1);
        put_row(page, &row, LEVELS);
    }
}

static void put_every_node(const html_page_t *page)
{
    size_t count = page->report->node_count, each = (count + MAX_LANES - 1) / MAX_LANES;
    qsort(page->nodes, count, sizeof *page->nodes, report_by_name);
    fprintf(page->out, "<details><summary>All %zu nodes by name", count);
    if (each > 1)
        fprintf(page->out, ", %zu to a row", each);
    fputs("</summary>", page->out);
    begin_table(page, "lanes thin");
    for (size_t i = 0; i < count; i += each) {
        report_row_t row;
        report_row_fill(&row, page->nodes + i, count - i < each ? count - i : each);
        html_put(page->out, "\n<tr><th>", row.total.name, "");
        put_lane(page, &row.total, 1, THIN_LEVELS);
    }
    fputs("</table></details>\n", page->out);
}

void html_put_timelines(const html_page_t *page)
{
    const report_t *report = page->report;
    if (report_intervals(report) == 0 || report->node_count == 0)
        return;
    report_spent_t spent = report_spent(report, report->nodes, report->node_count);
    fputs("<h2>Where the time went</h2>\n", page->out);
    if (page->summary.items < 0)
        fputs("<p class=note>This program gave DWM no work to share, so DWM saw only when each node's tasks "
              "began "
              "and ended.</p>\n",
              page->out);
    put_legend(page, &spent);
    begin_table(page, "lanes");
    if (report->node_count > 1) {
        fputs("\n<tr class=all><th>All nodes", page->out);
        put_lane(page, report->nodes, report->node_count, LEVELS);
    }
    bool are_many = report->node_count > HTML_FEW_NODES;
    if (are_many)
        fputs("\n<tr><td colspan=5 class=part>Like nodes, fastest first", page->out);
    for (int i = 0; i < page->row_count; i++)
        put_row(page, &page->rows[i], LEVELS);
    if (are_many)
        put_standouts(page);
    fputs("</table>\n", page->out);
    if (are_many)
        put_every_node(page);
}
