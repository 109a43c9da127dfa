// SPDX-License-Identifier: MIT
// The report as one page, which has no script and loads nothing.
#include "report/html.h"
#include "report/commands.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/advice.h"
#include "report/resources.h"

_Static_assert((int)REPORT_MAX_ROWS <= HTML_FEW_NODES, "the groups fit a page's rows");

static const char *title_of_items(const report_t *report)
{
    return report_counts_interpreters(report) ? "Python interpreters"
           : report->commands                 ? "Commands"
                                              : "Items";
}

// The classes u0 to u5 are those of report_use_t. Their colours also differ for the colour-blind.
static const char HEAD[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
    "<style>\n"
    ":root{color-scheme:light dark;--ink:#1c2530;--dim:#5b6775;--line:#dde2e8;--pale:#eff2f5;--page:#fff}\n"
    "@media(prefers-color-scheme:dark){"
    ":root{--ink:#e4e8ed;--dim:#9ba7b4;--line:#353d47;--pale:#242b33;--page:#15191e}}\n"
    "*{print-color-adjust:exact}\n"
    "body{font:14px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--page);max-width:68em;"
    "margin:0 auto;padding:1.5em 2em;overflow-wrap:anywhere}\n"
    "h1{font-size:1.6em;margin:0}h1 small{font-size:.7em;margin-left:.4em}\n"
    "h2{font-size:1.15em;margin:1.5em 0 .5em;padding-bottom:.2em;border-bottom:1px solid var(--line)}\n"
    "p,ul{margin:.5em 0}ul{padding-left:1.3em}code{white-space:pre-wrap}\n"
    "small,code,.note,dt,thead th{color:var(--dim);font-weight:400}th small{white-space:nowrap}\n"
    "dl{display:flex;flex-wrap:wrap;gap:.6em;margin:1em 0}"
    "dl div{flex:1 0 auto;background:var(--pale);border-radius:6px;padding:.5em .9em}"
    "dd{margin:0;font-size:1.35em;font-weight:600}dt{white-space:nowrap}\n"
    ".problem,.recovered,.verdict{padding:.5em .9em;background:var(--pale);border-left:4px solid #e69f00}"
    ".problem{border-color:#c8321e}.verdict{border-color:#2b7bba;font-size:1.1em}\n"
    "table{width:100%;border-collapse:collapse;table-layout:fixed;font-variant-numeric:tabular-nums}\n"
    "td,th{padding:2px 0 2px .7em;text-align:right}thead th{width:4.2em;white-space:nowrap}\n"
    "tr>:first-child{width:17%;padding-left:0;text-align:left}tbody th{font-weight:500}\n"
    "thead .wide,thead .axis{width:auto;white-space:normal}.wide,.why td,.why th{text-align:left}.why "
    "td{vertical-align:top}\n"
    ".axis{position:relative}.axis span{position:absolute;bottom:0;padding-left:3px;font-size:.85em;"
    "border-left:1px solid var(--dim)}.lanes tr>:nth-child(2){padding-left:0}\n"
    "svg{display:block;width:100%;height:22px;background:var(--pale);shape-rendering:crispEdges}\n"
    ".all "
    "svg{height:56px}.all>*{padding-bottom:8px;font-weight:600}.part{padding-top:.8em;color:var(--dim)}\n"
    ".thin tbody{font-size:.8em;line-height:1}.thin svg{height:12px}.thin tbody tr>*{padding-block:1px}\n"
    ".used thead th:nth-child(n+3){width:5em}.used td{white-space:nowrap}\n"
    "summary{margin:.8em 0;cursor:pointer}.legend span{white-space:nowrap;margin-right:1.1em}\n"
    "i{display:inline-block;width:.8em;height:.8em;margin-right:.35em;background:var(--pale);"
    "outline:1px solid var(--line)}.bar{height:7px;margin:2px 0}\n"
    ".u0{--c:#2b7bba}.u1{--c:#7a3e9d}.u2{--c:#f2c14e}.u3{--c:#3fae8f}.u4{--c:#c8321e}.u5{--c:#a3adb8}\n"
    "path{fill:var(--c)}i[class],.bar{background:var(--c)}\n"
    "@media(max-width:40em){body{padding:1em;font-size:11px}thead th{width:3.2em}"
    ".axis span:nth-child(even){display:none}}\n"
    "</style>\n";

static void put_step(const report_t *report, FILE *out)
{
    if (report->job)
        fprintf(out, "Job %s, step %s", report_id(report).text, report_step_title(report).text);
    else
        fputs("A run outside Slurm", out);
}

static void put_time_tile(FILE *out, const char *title, double seconds)
{
    if (!isfinite(seconds))
        return;
    fprintf(out, "<div><dt>%s<dd>%s</div>", title, report_time(seconds).text);
}

static void put_heading(const html_page_t *page, const report_verdict_t *verdict)
{
    const report_t *report = page->report;
    const report_summary_t *summary = &page->summary;
    FILE *out = page->out;
    fputs("<title>", out);
    put_step(report, out);
    html_put(out, ": ", report->name, "");
    fputs(" - DWM</title>\n<h1>", out);
    put_step(report, out);
    html_put(out, " <small><bdi>", report->name, "</bdi></small>");
    fputs("</h1>\n", out);
    if (report->commands && report->commands->failed)
        fprintf(out, "<p class=problem><b>%" PRId64 " of %" PRId64 " %s%s failed</b></p>\n",
                report->commands->failed, summary->items, report_item_word(report),
                summary->items == 1 ? "" : "s");
    html_put(out, "<p><code>", report->command, "</code></p>\n");
    html_put(out, "<div class=verdict><p><b>", verdict->finding, "</b></p>");
    html_put(out, "<p>", verdict->remedy, "</p></div>\n");

    fputs("<dl>", out);
    put_time_tile(out, "Elapsed", report->elapsed_s);
    fprintf(out, "<div><dt>Nodes<dd>%zu</div><div><dt>Tasks<dd>%.0f</div>", report->node_count,
            report_spent(report, report->nodes, report->node_count).tasks);
    if (summary->items >= 0) {
        fprintf(out, "<div><dt>%s<dd>%" PRId64 "</div>", title_of_items(report), summary->items);
        put_time_tile(out, "Divided work", report->work_s);
    }
    if (!isnan(summary->ideal_s) && !report->problem) {
        fprintf(out, "<div><dt>Of ideal<dd>%.0f%%</div>", 100 * summary->ideal_s / report->work_s);
        put_time_tile(out, "Equal split, estimated", report->node_count > 1 ? summary->equal_split_s : NAN);
    }
    put_time_tile(out, "Predicted for the job", summary->predicted_s);
    fputs("</dl>\n", out);
    html_put(out, "<p class=problem><b>Problem:</b> ", report->problem, "</p>\n");
    html_put(out, "<p class=recovered>", report_describe_idle_cpus(report, (char[REPORT_IDLE_CPUS_BYTES]){0}),
             "</p>\n");
    html_put(out, "<p class=recovered><b>Recovered:</b> ", report->recovered, "</p>\n");
}

static void put_advice(const report_advice_t *advice, FILE *out)
{
    if (advice->count == 0)
        return;
    fputs("<h2>Advice</h2>\n<ul>", out);
    for (int i = 0; i < advice->count; i++)
        html_put(out, "<li>", advice->lines[i], "\n");
    fputs("</ul>\n", out);
}

static void put_forecast(const char *title, const wire_forecast_t *forecast, FILE *out)
{
    if (!forecast->count)
        return;
    double compute = round(forecast->compute / 10.0), communicate = round(forecast->communicate / 10.0);
    fprintf(out, "\n<tr><th>%s<td>", title);
    html_put(out, "", forecast->nodes, "");
    fprintf(out, "<td>predicted to take %.0f%% of the reference time: %.0f%% computing, %.0f%% communicating",
            compute + communicate, compute, communicate);
}

static void put_groups(const wire_placement_t *placement, bool chosen, const char *title, FILE *out)
{
    for (uint32_t i = 0; i < placement->group_count; i++) {
        const wire_placement_group_t *group = &placement->groups[i];
        if (group->chosen != chosen)
            continue;
        fprintf(out, "\n<tr><th>%s<td>", title);
        html_put(out, "", group->nodes, "");
        if (group->count > 1)
            fprintf(out, " <small>%u nodes</small>", group->count);
        html_put(out, "<td>", group->reason, "");
        title = "";
    }
}

static void put_placement(const report_t *report, FILE *out)
{
    const wire_placement_t *placement = report->placement;
    if (!report->job)
        return;
    fputs("<h2>Why these nodes</h2>\n", out);
    if (!placement) {
        fputs("<p>Slurm placed the job, not select/dwm.</p>\n", out);
        return;
    }
    fprintf(out, "<p>The job got %u of %u nodes", placement->chosen_count, placement->candidate_count);
    html_put(out, ", under the policy <b>", placement->policy, "</b>");
    html_put(out, " and by the <b>", placement->profile, "</b> benchmark");
    fputs(".</p>\n", out);
    html_put(out, "<p class=note>", placement->note, "</p>\n");
    fputs("<table class=why>", out);
    put_groups(placement, true, "Chosen", out);
    put_groups(placement, false, "Passed over", out);
    put_forecast("Best", &placement->forecast, out);
    put_forecast("Runner-up", placement->forecast.count ? &placement->runner_up : &placement->forecast, out);
    fputs("</table>\n", out);
}

static void put_bar(FILE *out, report_use_t colour, double share)
{
    fprintf(out, "<div class=\"bar u%d\" style=\"width:%.1f%%\"></div>", colour,
            share > 0 ? fmin(100, 100 * share) : 0);
}

static double power_of(const report_row_t *row)
{
    return row->total.tasks * row->total.usable;
}

static void put_shares(const html_page_t *page)
{
    const report_row_t *end = page->rows + page->row_count;
    FILE *out = page->out;
    bool has_items = page->summary.items > 0;
    double power = 0, items = has_items ? page->summary.items : NAN, largest = 0;
    for (const report_row_t *row = page->rows; row < end; row++)
        power += power_of(row);
    for (const report_row_t *row = page->rows; row < end; row++)
        largest = fmax(largest, fmax(power_of(row) / power, row->total.items / items));
    fprintf(out,
            "<h2>%s</h2>\n<table><thead><tr><th><th>Tasks<th>Speed<th>Load<th>Usable<th class=\"wide "
            "legend\"><span><i class=u%d></i>Expected from usable speed</span> ",
            has_items ? "Work done, compared with speed" : "Speeds", REPORT_STARTUP);
    if (has_items)
        fprintf(out, "<span><i class=u%d></i>%s done</span>", REPORT_WORK, title_of_items(page->report));
    fputs(has_items ? "<th>Due<th>Done<tbody>" : "<th>Due<tbody>", out);
    for (const report_row_t *row = page->rows; row < end; row++) {
        html_begin_row(out, row);
        html_put_cell(out, row->total.tasks, 0, "");
        html_put_cell(out, 100 * row->total.speed / page->summary.reference, 0, "%");
        html_put_cell(out, row->total.load, 1, "");
        html_put_cell(out, 100 * row->total.usable / page->summary.reference, 0, "%");
        fputs("<td>", out);
        put_bar(out, REPORT_STARTUP, power_of(row) / power / largest);
        if (has_items)
            put_bar(out, REPORT_WORK, row->total.items / items / largest);
        html_put_cell(out, 100 * power_of(row) / power, 1, "%");
        if (has_items)
            html_put_cell(out, 100 * row->total.items / items, 1, "%");
    }
    fputs("</table>\n", out);
}

static int fastest_first(const void *left, const void *right)
{
    double a = fmax(-1, ((const report_node_t *)left)->usable),
           b = fmax(-1, ((const report_node_t *)right)->usable);
    return a != b ? (a < b) - (a > b) : report_by_name(left, right);
}

static bool find_rows(html_page_t *page)
{
    size_t count = page->report->node_count;
    for (size_t i = 0; i < count; i++)
        page->nodes[i] = page->report->nodes[i];
    if (count > HTML_FEW_NODES)
        return (page->row_count = report_rows(page->report, page->rows, REPORT_MAX_ROWS)) >= 0;
    qsort(page->nodes, count, sizeof *page->nodes, fastest_first);
    for (size_t i = 0; i < count; i++)
        report_row_fill(&page->rows[page->row_count++], &page->nodes[i], 1);
    return true;
}

bool report_print_html(const report_t *report, FILE *out)
{
    html_page_t page = {.report = report, .summary = report_summary(report), .out = out};
    page.nodes = calloc(report->node_count + 1, sizeof *page.nodes);
    report_advice_t advice;
    bool has_memory = page.nodes && find_rows(&page) && report_advise(report, &advice);
    if (has_memory) {
        fputs(HEAD, out);
        put_heading(&page, &advice.verdict);
        put_advice(&advice, out);
        put_placement(report, out);
        if (page.summary.items < 0)
            html_put_resources(&page);
        html_put_timelines(&page);
        if (page.summary.items >= 0)
            html_put_resources(&page);
        html_put_peaks(&page);
        put_shares(&page);
    }
    free(page.nodes);
    return has_memory && fflush(out) == 0 && !ferror(out);
}
