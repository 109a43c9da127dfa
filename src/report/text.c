// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/printable.h"
#include "report/advice.h"
#include "report/commands.h"
#include "report/resources.h"
#include "report/table.h"

enum {
    SCREEN_LINES = 24,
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
                report_step_title(report).text);
        return;
    }
    fprintf(out, "dwm: job %s placed by \"", report_id(report).text);
    report_put_text(placement->policy, out);
    fprintf(out, "\" on %u of %u nodes; step %s\n", placement->chosen_count, placement->candidate_count,
            report_step_title(report).text);
    report_print_line("dwm: ", placement->note, out);
}

void report_put_figure(double value, int width, int decimals, const char *unit, FILE *out)
{
    if (isfinite(value))
        fprintf(out, " %*.*f%s", width - (int)strlen(unit), decimals, value, unit);
    else
        fprintf(out, " %*s", width, "?");
}

static bool has_lent_nodes(const report_t *report)
{
    EACH_NODE (node, report)
        if (node->is_lent)
            return true;
    return false;
}

static void print_use(const report_t *report, FILE *out)
{
    double cpus = 0, busy_cpus = 0;
    const report_node_t *fullest = NULL;
    EACH_NODE (node, report) {
        const wire_resources_t *used = report_used(node);
        if (used->cpus > 0 && used->cpu_s >= 0) {
            cpus += used->cpus;
            busy_cpus += used->cpus * report_cpu_share(report, used);
        }
        if (used->max_rss_bytes > (fullest ? fullest->used->max_rss_bytes : 0))
            fullest = node;
    }
    fprintf(out, "dwm: %s elapsed", report_time(report->elapsed_s).text);
    if (cpus > 0 && report->elapsed_s > 0)
        fprintf(out, "; %.0f%% of %s%.0f CPU%s used", 100 * busy_cpus / cpus,
                has_lent_nodes(report) ? "the job's own " : "", cpus, cpus == 1 ? "" : "s");
    if (fullest)
        fprintf(out, "; peak memory %s", report_bytes(fullest->used->max_rss_bytes).text);
    if (fullest && fullest->used->memory_bytes > 0)
        fprintf(out, " of %s", report_bytes(fullest->used->memory_bytes).text);
    if (fullest && report->node_count > 1) {
        fputs(" on ", out);
        put_shortened(fullest->name, MAX_NAME_WIDTH, out);
    }
    fputc('\n', out);
}

static void print_outcome(const report_t *report, const report_summary_t *summary, FILE *out)
{
    if (summary->items < 0)
        return;
    fprintf(out, "dwm: %" PRId64 " %s%s in %.1f s", summary->items, report_item_word(report),
            summary->items == 1 ? "" : "s", report->work_s);
    if (!isnan(summary->ideal_s) && !report->problem) {
        fprintf(out, ", %.0f%% of ideal", 100 * summary->ideal_s / report->work_s);
        if (report->node_count > 1 && !isnan(summary->equal_split_s))
            fprintf(out, "; an equal split would have taken about %.*f s", summary->equal_split_s < 10,
                    summary->equal_split_s);
    }
    fputc('\n', out);
}

// Slurm gives any job more than this, so a smaller peak is not worth a line.
static const double NOTABLE_PEAK_BYTES = 32 << 20;

static void print_peaks(const report_t *report, FILE *out)
{
    const report_peaks_t *peaks = &report->peaks;
    if (peaks->count == 0 || peaks->largest->bytes < NOTABLE_PEAK_BYTES)
        return;
    fputs("dwm: peak memory: ", out);
    if (peaks->measured > 1)
        fprintf(out, "%s on average, and at most ", report_bytes(report_peaks_mean_bytes(peaks)).text);
    fprintf(out, "%s, by command %" PRIu64, report_bytes(peaks->largest->bytes).text, peaks->largest->number);
    report_print_line(": ", *peaks->largest->command ? peaks->largest->command : "?", out);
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

static void print_above_table(const report_t *report, const report_summary_t *summary, FILE *out)
{
    if (report->commands && report->commands->failed)
        fprintf(out, "dwm: %" PRId64 " of %" PRId64 " %s%s failed\n", report->commands->failed,
                summary->items, report_item_word(report), summary->items == 1 ? "" : "s");
    print_heading(report, out);
    print_title(report, out);
}

// Those that were lent, or else those of its own that the job has given back.
static void print_passing_nodes(const report_t *report, bool are_lent, FILE *out)
{
    report_node_t *nodes = calloc(report->node_count + 1, sizeof *nodes);
    size_t count = 0;
    double held = 0;
    EACH_NODE (node, report) {
        if (nodes && node->is_lent == are_lent && (are_lent || node->absent > 0)) {
            nodes[count++] = *node;
            held += node->tasks * (1 - node->absent);
        }
    }
    report_row_t row = {0};
    if (count > 0)
        report_row_fill(&row, nodes, count);
    free(nodes);
    if (row.total.tasks == 0)
        return;
    fputs(are_lent ? "dwm:   lent by other jobs: " : "dwm:   given back: ", out);
    report_put_text(row.total.name, out);
    fprintf(out, ", in the job for %.0f%% of the time, with %" PRId64 " %s%s\n", 100 * held / row.total.tasks,
            row.total.items, report_item_word(report), row.total.items == 1 ? "" : "s");
}

static void print_below_table(const report_t *report, const report_summary_t *summary,
                              const report_advice_t *advice, FILE *out)
{
    if (report->placement) {
        // Those that the placement has passed over may be the very nodes that were lent.
        if (!has_lent_nodes(report))
            report_print_groups(report->placement, false, "dwm:   passed over: ", out);
        report_print_forecasts(report->placement, "dwm:   ", out);
    }
    print_passing_nodes(report, false, out);
    print_passing_nodes(report, true, out);
    print_use(report, out);
    print_peaks(report, out);
    print_outcome(report, summary, out);
    report_print_line("dwm: ", report_describe_idle_cpus(report, (char[REPORT_IDLE_CPUS_BYTES]){0}), out);
    print_prediction(report, summary, out);
    report_print_line("dwm: ", report->recovered, out);
    report_print_line("dwm: ", report->problem, out);
    report_print_advice(advice, out);
}

// The table gets what the other lines and its own heading leave of the screen. Returns -1 without memory.
static int room_for_rows(const report_t *report, const report_summary_t *summary,
                         const report_advice_t *advice)
{
    char *text = NULL;
    size_t size = 0;
    FILE *draft = open_memstream(&text, &size);
    if (!draft)
        return -1;
    print_above_table(report, summary, draft);
    print_below_table(report, summary, advice, draft);
    int room = SCREEN_LINES - 1;
    bool is_whole = fclose(draft) == 0;
    for (size_t i = 0; is_whole && i < size; i++)
        room -= text[i] == '\n';
    free(text);
    return is_whole ? (int)fmax(1, fmin(REPORT_MAX_ROWS, room)) : -1;
}

bool report_print(const report_t *report, FILE *out)
{
    report_row_t rows[REPORT_MAX_ROWS];
    report_summary_t summary = report_summary(report);
    report_advice_t advice;
    int room = report_advise(report, &advice) ? room_for_rows(report, &summary, &advice) : -1;
    int count = room < 0 ? -1 : report_rows(report, rows, room);
    if (count < 0)
        return false;
    print_above_table(report, &summary, out);
    report_print_table(report, &summary, rows, count, out);
    print_below_table(report, &summary, &advice, out);
    return fflush(out) == 0 && !ferror(out);
}
