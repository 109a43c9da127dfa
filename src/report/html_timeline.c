// SPDX-License-Identifier: MIT
// The page's timelines. Each is a lane in which the uses of a node's time are stacked.
#include <math.h>
#include <stdlib.h>

#include "report/html.h"

enum {
    MAX_LANES = 1000, // in the list of all nodes; beyond that, neighbours share one
    MAX_STANDOUTS = 8,
    LEVELS = 100,
    THIN_LEVELS = 9, // one digit a step keeps a thousand lanes of any shape under 2 MiB
};

// A node stands out if it worked for this much less of the step than the mean.
static const double STANDOUT_SHARE = 0.1;
// Less than this would read as 0.0% in the legend.
static const double LEAST_SHOWN = 0.0005;

static const struct {
    const char *title, *meaning;
} USES[REPORT_USE_COUNT] = {
    [REPORT_WORK] = {"Work", "tasks had work to do"},
    [REPORT_REDONE] = {"Redone", "work that did not count: cut off, failed and retried, or beaten by a copy"},
    [REPORT_IDLE] = {"Idle", "tasks waited for work, or had ended before the step did"},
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
static void put_layer(const html_page_t *page, const report_timeline_t *timeline, int use, int levels)
{
    int heights[REPORT_MAX_INTERVALS];
    bool shows = false;
    for (int i = 0; i < REPORT_MAX_INTERVALS; i++) {
        heights[i] = top_of(timeline, use, i, levels);
        shows |= i < report_intervals(page->report) && heights[i] > top_of(timeline, use - 1, i, levels);
    }
    if (shows)
        html_put_area(page, use, heights, levels);
}

static void put_lane(const html_page_t *page, const report_node_t *nodes, size_t count, int levels)
{
    const report_t *report = page->report;
    report_timeline_t timeline = report_mean_timeline(nodes, count);
    html_begin_lane(page, levels);
    for (int use = REPORT_USE_COUNT - 1; use >= 0; use--)
        put_layer(page, &timeline, use, levels);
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
    html_begin_lanes(page, class);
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
                page->summary.items < 0 ? "Running"
                : page->report->problem ? "Not measured"
                                        : "Outside the divided work",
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
    put_legend(page, &spent);
    begin_table(page, "lanes");
    if (report->node_count > 1) {
        fputs("\n<tr class=all><th>All nodes", page->out);
        put_lane(page, report->nodes, report->node_count, LEVELS);
    }
    bool are_many = report->node_count > HTML_FEW_NODES;
    if (are_many)
        fputs("\n<tr><td colspan=5 class=part>Groups of similar nodes, fastest first", page->out);
    for (int i = 0; i < page->row_count; i++)
        put_row(page, &page->rows[i], LEVELS);
    if (are_many)
        put_standouts(page);
    fputs("</table>\n", page->out);
    if (are_many)
        put_every_node(page);
}
