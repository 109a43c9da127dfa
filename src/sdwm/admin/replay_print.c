// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm replay: the result, as text or JSON.
#include <math.h>
#include <string.h>

#include "report/json.h"
#include "sdwm/admin/replay.h"

enum {
    LINE_WIDTH = 100,
    SKIP_REASONS = SACCT_REASONS + 2,
};

typedef struct {
    const char *reason;
    const sacct_skipped_t *jobs;
} skip_t;

// Returns how many reasons have any jobs.
static size_t list_skips(const replay_comparison_t *comparison, skip_t skips[SKIP_REASONS])
{
    for (sacct_reason_t reason = 0; reason < SACCT_REASONS; reason++)
        skips[reason] = (skip_t){sacct_reason_text(reason), &comparison->history->skipped[reason]};
    skips[SACCT_REASONS] =
        (skip_t){"in a partition that this cluster lacks", &comparison->workload->homeless};
    skips[SACCT_REASONS + 1] = (skip_t){"too large for this cluster's nodes", &comparison->workload->unfit};
    size_t count = 0;
    for (size_t i = 0; i < SKIP_REASONS; i++)
        if (skips[i].jobs->count)
            skips[count++] = skips[i];
    return count;
}

void replay_print_skipped(const replay_comparison_t *comparison, FILE *out)
{
    skip_t skips[SKIP_REASONS];
    size_t count = list_skips(comparison, skips), steps = comparison->history->steps;
    if (count || steps)
        fputs("\nSkipped:\n", out);
    for (const skip_t *skip = skips; skip < skips + count; skip++) {
        fprintf(out, "  %7zu  %s (", skip->jobs->count, skip->reason);
        for (size_t i = 0; i < skip->jobs->count && i < SACCT_EXAMPLES; i++)
            fprintf(out, "%s%s", i ? ", " : "", skip->jobs->examples[i]);
        fputs(skip->jobs->count > SACCT_EXAMPLES ? ", ...)\n" : ")\n", out);
    }
    if (steps)
        fprintf(out, "  %7zu  steps, and not jobs: their JobID has a dot\n", steps);
}

typedef struct {
    char text[32];
} duration_t;

static duration_t duration(double seconds)
{
    static const struct {
        const char *name;
        double seconds, up_to;
    } UNITS[] = {{"s", 1, 120}, {"min", 60, 120}, {"h", 3600, 72}, {"days", 86400, INFINITY}};
    size_t unit = 0;
    while (seconds / UNITS[unit].seconds >= UNITS[unit].up_to)
        unit++;
    duration_t result;
    snprintf(result.text, sizeof result.text, "%.1f %s", seconds / UNITS[unit].seconds, UNITS[unit].name);
    return result;
}

static void print_row(const char *name, const replay_means_t *stock, const replay_means_t *dwm)
{
    if (!stock->jobs)
        return;
    printf("%-14s %8zu  %10s %10s  %10s %10s  %+5ld%%\n", name, stock->jobs, duration(stock->wait_s).text,
           duration(dwm->wait_s).text, duration(stock->turnaround_s).text, duration(dwm->turnaround_s).text,
           lround(100 * (dwm->turnaround_s / stock->turnaround_s - 1)));
}

static void print_heading(const replay_comparison_t *comparison)
{
    const replay_cluster_t *cluster = &comparison->site->cluster;
    const replay_workload_t *workload = comparison->workload;
    double slowest = INFINITY, fastest = 0;
    for (size_t i = 0; i < cluster->node_count; i++) {
        slowest = fmin(slowest, cluster->nodes[i].speed);
        fastest = fmax(fastest, cluster->nodes[i].speed);
    }
    printf("Replayed %zu job%s, submitted over %s, on %zu node%s with speeds from %.0f%% to 100%%.\n",
           workload->count, workload->count == 1 ? "" : "s",
           duration(workload->jobs[workload->count - 1].submit_s - workload->jobs[0].submit_s).text,
           cluster->node_count, cluster->node_count == 1 ? "" : "s", 100 * slowest / fastest);
    printf("These are estimates for stock Slurm, and for DWM with DefaultPolicy=%s.\n\n",
           place_policy_name(comparison->policy));
}

static void print_item(const char *sentence, void *unused)
{
    int column = printf("  -");
    while (*sentence) {
        int length = (int)strcspn(sentence, " ");
        if (column + 1 + length > LINE_WIDTH)
            column = printf("\n   ") - 1;
        column += printf(" %.*s", length, sentence);
        sentence += length + strspn(sentence + length, " ");
    }
    putchar('\n');
}

void replay_print_text(const replay_comparison_t *comparison)
{
    print_heading(comparison);
    printf("%23s  %21s  %21s\n", "", "MEAN WAIT", "MEAN TURNAROUND");
    printf("%-14s %8s  %10s %10s  %10s %10s  %6s\n", "CLASS", "JOBS", "STOCK", "DWM", "STOCK", "DWM",
           "CHANGE");
    for (replay_class_t class = 0; class < REPLAY_CLASS_COUNT; class ++)
        print_row(replay_class_name(class), &comparison->stock.classes[class],
                  &comparison->dwm.classes[class]);
    print_row("all", &comparison->stock.all, &comparison->dwm.all);
    replay_print_skipped(comparison, stdout);
    puts("\nAssumed:");
    replay_list_assumptions(comparison, print_item, NULL);
}

static void add_means(json_object *object, const replay_means_t *means)
{
    report_json_figure(object, "wait_s", means->wait_s);
    report_json_figure(object, "turnaround_s", means->turnaround_s);
}

static void add_result(json_object *document, const char *key, const replay_result_t *result)
{
    json_object *object = json_object_new_object();
    json_object_object_add(document, key, object);
    add_means(object, &result->all);
    report_json_count(object, "overruns", (int64_t)result->overruns);
    json_object *classes = report_json_array(object, "classes");
    for (replay_class_t class = 0; class < REPLAY_CLASS_COUNT; class ++) {
        if (!result->classes[class].jobs)
            continue;
        json_object *element = report_json_element(classes);
        report_json_text(element, "name", replay_class_name(class));
        report_json_count(element, "jobs", (int64_t)result->classes[class].jobs);
        add_means(element, &result->classes[class]);
    }
}

static void add_string(const char *text, void *array)
{
    json_object_array_add(array, json_object_new_string(text));
}

void replay_print_json(const replay_comparison_t *comparison)
{
    json_object *document = report_json_begin();
    report_json_count(document, "jobs", (int64_t)comparison->workload->count);
    report_json_count(document, "nodes", (int64_t)comparison->site->cluster.node_count);
    report_json_text(document, "policy", place_policy_name(comparison->policy));
    add_result(document, "stock", &comparison->stock);
    add_result(document, "dwm", &comparison->dwm);
    skip_t skips[SKIP_REASONS];
    size_t count = list_skips(comparison, skips);
    json_object *skipped = report_json_array(document, "skipped");
    for (const skip_t *skip = skips; skip < skips + count; skip++) {
        json_object *element = report_json_element(skipped);
        report_json_text(element, "reason", skip->reason);
        report_json_count(element, "jobs", (int64_t)skip->jobs->count);
        json_object *examples = report_json_array(element, "examples");
        for (size_t i = 0; i < skip->jobs->count && i < SACCT_EXAMPLES; i++)
            add_string(skip->jobs->examples[i], examples);
    }
    replay_list_assumptions(comparison, add_string, report_json_array(document, "assumptions"));
    report_json_end(document, stdout);
}
