// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/printable.h"
#include "report/advice.h"
#include "report/rows.h"

enum {
    BAR_WIDTH = 10,
    MAX_NAME_WIDTH = 32,
    MAX_COMMAND_WIDTH = 80,
};

// Returns how many bytes it has used.
static size_t put_character(const char *text, FILE *out)
{
    size_t length = wire_printable_length(text);
    fwrite(length ? text : "?", 1, length ? length : 1, out);
    return length ? length : 1;
}

void report_put_text(const char *text, FILE *out)
{
    while (*text)
        text += put_character(text, out);
}

void report_print_line(const char *prefix, const char *text, FILE *out)
{
    if (!text || !*text)
        return;
    fputs(prefix, out);
    report_put_text(text, out);
    fputc('\n', out);
}

void report_print_groups(const wire_placement_t *placement, bool chosen, const char *title, FILE *out)
{
    const char *separator = title;
    for (uint32_t i = 0; i < placement->group_count; i++) {
        const wire_placement_group_t *group = &placement->groups[i];
        if (group->chosen != chosen)
            continue;
        fputs(separator, out);
        separator = ", ";
        report_put_text(group->nodes, out);
        fputs(" (", out);
        if (strstr(group->nodes, "..."))
            fprintf(out, "%u nodes; ", group->count);
        report_put_text(group->reason, out);
        fputc(')', out);
    }
    if (separator != title)
        fputc('\n', out);
}

static void print_forecast(const char *prefix, const char *title, const wire_forecast_t *forecast, FILE *out)
{
    if (!forecast->count)
        return;
    double compute = round(forecast->compute / 10.0), communicate = round(forecast->communicate / 10.0);
    fprintf(out, "%s%s", prefix, title);
    report_put_text(forecast->nodes, out);
    fprintf(out, ": %.0f%% of the reference time (%.0f%% computing + %.0f%% communicating)\n",
            compute + communicate, compute, communicate);
}

void report_print_forecasts(const wire_placement_t *placement, const char *prefix, FILE *out)
{
    print_forecast(prefix, "predicted on ", &placement->forecast, out);
    print_forecast(prefix, "runner-up ", &placement->runner_up, out);
}

// Cuts between characters, and counts each broken byte as one.
static void put_shortened(const char *text, int most, FILE *out)
{
    for (; *text && most > 0; most--)
        text += put_character(text, out);
    fputs(*text ? "..." : "", out);
}

static void print_title(const report_t *report, FILE *out)
{
    const char *name = report->name ? report->name : "", *command = report->command ? report->command : "";
    if (!*name && !*command)
        return;
    fputs("dwm:   ", out);
    put_shortened(name, MAX_NAME_WIDTH, out);
    fputs(*name && *command ? ": " : "", out);
    put_shortened(command, MAX_COMMAND_WIDTH, out);
    fputc('\n', out);
}

static void print_heading(const report_t *report, FILE *out)
{
    const wire_placement_t *placement = report->placement;
    if (report->job == 0) {
        fputs("dwm: not a Slurm job\n", out);
        return;
    }
    if (!placement) {
        fprintf(out, "dwm: job %s placed by Slurm, not by select/dwm; step %s\n", report_id(report).text,
                report_step_id(report).text);
        return;
    }
    fprintf(out, "dwm: job %s placed by \"", report_id(report).text);
    report_put_text(placement->policy, out);
    fprintf(out, "\" on %u of %u nodes; step %s\n", placement->chosen_count, placement->candidate_count,
            report_step_id(report).text);
    report_print_line("dwm: ", placement->note, out);
}

void report_put_figure(double value, int width, int decimals, const char *unit, FILE *out)
{
    if (isfinite(value))
        fprintf(out, " %*.*f%s", width - (int)strlen(unit), decimals, value, unit);
    else
        fprintf(out, " %*s", width, "?");
}

// A hostlist that is too wide ends after a whole name or range, and with its count.
static void put_row_name(const report_row_t *row, int width, FILE *out)
{
    const char *name = row->total.name;
    char ending[MAX_NAME_WIDTH] = "", text[2 * MAX_NAME_WIDTH];
    int length = strlen(name);
    if (length > width) {
        snprintf(ending, sizeof ending, row->count > 1 ? "... (%zu nodes)" : "...", row->count);
        length = width - strlen(ending);
        const char *comma = memrchr(name, ',', length);
        length = comma ? comma + 1 - name : length;
    }
    int used = snprintf(text, sizeof text, "%.*s%s", length, name, ending);
    report_put_text(text, out);
    fprintf(out, "%*s", width - used, "");
}

static void print_table(const report_row_t *rows, int count, const report_summary_t *summary, FILE *out)
{
    int width = strlen("node");
    double most_items = 1;
    bool has_owners = false;
    for (int i = 0; i < count; i++) {
        width = fmin(fmax(width, strlen(rows[i].total.name)), MAX_NAME_WIDTH);
        most_items = fmax(most_items, rows[i].total.items);
        has_owners |= !isnan(rows[i].total.yielded_s);
    }
    fprintf(out, "dwm:   %-*s  tasks  speed  load  usable%s%s\n", width, "node",
            summary->items > 0 ? "  work                idle" : "", has_owners ? "    yielded" : "");
    for (int i = 0; i < count; i++) {
        const report_node_t *row = &rows[i].total;
        fputs("dwm:   ", out);
        put_row_name(&rows[i], width, out);
        fprintf(out, " %6u", row->tasks);
        report_put_figure(100 * row->speed / summary->reference, 6, 0, "%", out);
        report_put_figure(row->load, 5, 1, "", out);
        report_put_figure(100 * row->usable / summary->reference, 7, 0, "%", out);
        if (summary->items > 0) {
            fprintf(out, "  %-*.*s", BAR_WIDTH, (int)lround(BAR_WIDTH * (row->items / most_items)),
                    "##########");
            report_put_figure(100.0 * row->items / summary->items, 5, 0, "%", out);
            report_put_figure(100 * row->idle, 7, 1, "%", out);
        }
        if (!isnan(row->yielded_s))
            report_put_figure(row->yielded_s, 10, 1, " s", out);
        fputc('\n', out);
    }
}

static void print_outcome(const report_t *report, const report_summary_t *summary, FILE *out)
{
    if (summary->items < 0)
        return;
    fprintf(out, "dwm: %" PRId64 " item%s in %.1f s", summary->items, summary->items == 1 ? "" : "s",
            report->work_s);
    if (!isnan(summary->ideal_s) && !report->problem) {
        fprintf(out, ", %.0f%% of ideal", 100 * summary->ideal_s / report->work_s);
        if (report->node_count > 1 && !isnan(summary->equal_split_s))
            fprintf(out, "; an equal split would have taken about %.*f s", summary->equal_split_s < 10,
                    summary->equal_split_s);
    }
    fputc('\n', out);
}

static void print_prediction(const report_t *report, const report_summary_t *summary, FILE *out)
{
    if (report->runtime_s == 0)
        return;
    if (isnan(summary->predicted_s))
        fputs("dwm: --dwm-runtime predicts nothing while a node's speed is unknown", out);
    else
        fprintf(out, "dwm: --dwm-runtime predicts %.1f s for the job on these nodes", summary->predicted_s);
    fprintf(out, "; this step took %.1f s\n", report->elapsed_s);
}

bool report_print(const report_t *report, FILE *out)
{
    report_row_t rows[REPORT_MAX_ROWS];
    int count = report_rows(report, rows);
    report_advice_t advice;
    if (count < 0 || !report_advise(report, &advice))
        return false;
    report_summary_t summary = report_summary(report);
    if (report->commands && report->commands->failed)
        fprintf(out, "dwm: %" PRId64 " of %" PRId64 " command%s failed\n", report->commands->failed,
                summary.items, summary.items == 1 ? "" : "s");
    print_heading(report, out);
    print_title(report, out);
    print_table(rows, count, &summary, out);
    if (report->placement) {
        report_print_groups(report->placement, false, "dwm:   passed over: ", out);
        report_print_forecasts(report->placement, "dwm:   ", out);
    }
    print_outcome(report, &summary, out);
    print_prediction(report, &summary, out);
    report_print_line("dwm: ", report->recovered, out);
    report_print_line("dwm: ", report->problem, out);
    report_print_advice(&advice, out);
    return fflush(out) == 0 && !ferror(out);
}
