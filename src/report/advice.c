// SPDX-License-Identifier: MIT
#include "report/advice.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "report/commands.h"
#include "report/rates.h"
#include "report/rows.h"

// Shares of the step that are worth a word: of what cannot be avoided altogether, and of what can.
static const double LARGE = 0.25, NOTABLE = 0.05;
// A command is long if it takes this many times the mean of the others.
static const double LONG = 2;

enum {
    ITEMS_PER_TASK = 4, // with fewer, no schedule can balance
};

typedef struct {
    const report_t *report;
    report_summary_t summary;
    report_spent_t spent;
    const char *item;      // what to call one
    report_node_t *picked; // has room for all nodes
    size_t picked_count;
    report_advice_t *advice;
} adviser_t;

__attribute__((format(printf, 2, 3))) static void say(adviser_t *adviser, const char *format, ...)
{
    report_advice_t *advice = adviser->advice;
    va_list arguments;
    va_start(arguments, format);
    if (advice->count < REPORT_MAX_ADVICE)
        vsnprintf(advice->lines[advice->count++], sizeof *advice->lines, format, arguments);
    va_end(arguments);
}

// Sums up the nodes picked so far, and starts afresh. Returns whether there were any.
static bool take_picked(adviser_t *adviser, report_row_t *row)
{
    report_row_fill(row, adviser->picked, adviser->picked_count);
    adviser->picked_count = 0;
    return row->count > 0;
}

static double share_of(const report_t *report, const report_node_t *node, report_use_t use)
{
    return report_spent(report, node, 1).share[use];
}

static const char *in_words(double ratio, char text[static 16])
{
    static const char *const fractions[] = {[2] = "half", "a third", "a quarter", "a fifth"};
    for (int parts = 2; parts <= 5; parts++)
        if (fabs(ratio * parts - 1) < 0.1)
            return fractions[parts];
    snprintf(text, 16, "%.0f%%", fmax(1, 100 * ratio));
    return text;
}

static void name_slow_nodes(adviser_t *adviser, const report_rates_t *rates, bool by_load)
{
    double sum = 0, ratio;
    EACH_NODE (node, adviser->report) {
        if (report_is_slow(rates, node, &ratio) && report_load_explains(node, ratio) == by_load) {
            adviser->picked[adviser->picked_count++] = *node;
            sum += ratio;
        }
    }
    report_row_t row;
    char text[16];
    if (take_picked(adviser, &row))
        say(adviser,
            "%s ran at about %s of %s benchmark speed, compared with the other nodes. This assumes that all "
            "%ss are equally hard. %s",
            row.total.name, in_words(sum / row.count, text), row.count > 1 ? "their" : "its", adviser->item,
            by_load ? "Local load at the start accounts for that; --dwm-min-speed keeps a job off busy nodes."
                    : "Look for load that came later, or try another --dwm-profile.");
}

// Returns false without memory.
static bool judge_speeds(adviser_t *adviser)
{
    const report_t *report = adviser->report;
    if (report_counts_interpreters(report))
        return true;
    if (report->commands && !(report_commands_compute(report) && report_commands_are_alike(report)))
        return true;
    report_rates_t rates;
    if (!report_find_rates(report, &rates))
        return false;
    if (report_ignores_speed(&rates))
        say(adviser,
            "Fast and slow nodes did %ss at about one rate. If the work waits for something "
            "other than the CPU, --dwm=thrifty leaves the fast nodes to others.",
            adviser->item);
    else
        name_slow_nodes(adviser, &rates, false);
    name_slow_nodes(adviser, &rates, true);
    return true;
}

static bool is_worth_a_word(const adviser_t *adviser, double share, double least)
{
    return share >= least && adviser->report->elapsed_s >= REPORT_LEAST_S;
}

// Whether most idleness came after the last time at which nearly all tasks had work.
static bool idles_at_the_end(const report_t *report)
{
    report_timeline_t mean = report_mean_timeline(report->nodes, report->node_count);
    double before = INFINITY, all = 0;
    for (int i = 0; i < REPORT_MAX_INTERVALS; i++) {
        all += mean.percent[REPORT_IDLE][i];
        if (mean.percent[REPORT_WORK][i] >= 100 * (1 - LARGE))
            before = all;
    }
    return before < LARGE * all;
}

// If not, and there was an item for each task, something else held them back, such as the -j of sdwm run.
static bool all_once_worked(const report_t *report)
{
    report_timeline_t mean = report_mean_timeline(report->nodes, report->node_count);
    for (int i = 0; i < REPORT_MAX_INTERVALS; i++)
        if (mean.percent[REPORT_WORK][i] >= 100 * (1 - LARGE))
            return true;
    return false;
}

static bool one_command_stands_out(const adviser_t *adviser)
{
    const report_t *report = adviser->report;
    if (!report->commands || !report->commands->longest.command || !report->commands->longest.node)
        return false;
    double longest_s = report->commands->longest.run_s, others_s = -longest_s;
    EACH_NODE (node, report)
        others_s += node->run_s;
    return longest_s >= LARGE * report->work_s && adviser->summary.items > 1 &&
           longest_s >= LONG * others_s / (adviser->summary.items - 1);
}

// The command comes last, since it may be long, and may end in anything.
static void name_longest(adviser_t *adviser, double idle_percent)
{
    const report_t *report = adviser->report;
    const report_commands_t *commands = report->commands;
    bool began_late = commands->longest.run_s < REPORT_ALIKE * report->work_s;
    say(adviser,
        "Tasks were idle for %.0f%% of the work, and command %" PRId64 " alone took %.1f s on %s. %s: %s",
        idle_percent, commands->longest.number, commands->longest.run_s, commands->longest.node,
        began_late ? "Split such commands, or start them first, as sdwm run --longest-first does"
                   : "More tasks would not help, so split this command",
        commands->longest.command);
}

static void judge_balance(adviser_t *adviser)
{
    const report_t *report = adviser->report;
    double percent = 0;
    // A lost task has no work either, but that is not for want of balance.
    EACH_NODE (node, report)
        if (share_of(report, node, REPORT_LOST) < NOTABLE)
            percent += 100 * node->idle * node->tasks / adviser->spent.tasks;
    if (!(percent >= 100 * LARGE && report->work_s >= REPORT_LEAST_S))
        return;
    if (one_command_stands_out(adviser))
        name_longest(adviser, percent);
    else if (!report_counts_interpreters(report) &&
             adviser->summary.items < (all_once_worked(report) ? ITEMS_PER_TASK : 1) * adviser->spent.tasks)
        say(adviser,
            "Tasks were idle for %.0f%% of the work: %" PRId64
            " %s%s too few for %.0f tasks. Split the work more finely, or ask for fewer tasks.",
            percent, adviser->summary.items, adviser->item, adviser->summary.items == 1 ? " is" : "s are",
            adviser->spent.tasks);
    else if (idles_at_the_end(report))
        say(adviser,
            "Tasks were idle for %.0f%% of the work, mostly while the last %ss ran. Split long %ss, or "
            "start them first, as sdwm run --longest-first does.",
            percent, adviser->item, adviser->item);
    else
        say(adviser, "Tasks were idle for %.0f%% of the work, so the job may be as fast with fewer tasks.",
            percent);
}

static void judge_overheads(adviser_t *adviser)
{
    const report_t *report = adviser->report;
    double startup = adviser->spent.share[REPORT_STARTUP];
    double outside_s = report->elapsed_s * (1 - startup) - report->work_s;
    // Commands that fail at once make any start-up look long.
    bool has_failures = report->commands && report->commands->failed;
    if (!has_failures && startup >= LARGE && startup * report->elapsed_s >= REPORT_LEAST_S)
        say(adviser, "Start-up took %.1f s, %.0f%% of the step. Give each step more work.",
            startup * report->elapsed_s, 100 * startup);
    // The end of a work can wait for a task that is stuck behind an owner.
    if (outside_s >= fmax(REPORT_LEAST_S, 2 * LARGE * report->elapsed_s) &&
        adviser->spent.share[REPORT_YIELDED] == 0)
        say(adviser,
            "%.0f%% of the step passed before, between or after the work that DWM divides. DWM cannot speed "
            "up that part.",
            100 * outside_s / report->elapsed_s);
}

static void judge_losses(adviser_t *adviser)
{
    const report_t *report = adviser->report;
    const double *share = adviser->spent.share;
    if (is_worth_a_word(adviser, share[REPORT_REDONE], NOTABLE) && !report->problem)
        say(adviser,
            "%.0f%% of the step's task time was spent on work that did not count. Shorter %ss lose less "
            "when they must run again.",
            100 * share[REPORT_REDONE], adviser->item);
    EACH_NODE (node, report)
        if (node->yielded_s >= fmax(REPORT_LEAST_S, LARGE * report->elapsed_s))
            adviser->picked[adviser->picked_count++] = *node;
    report_row_t row;
    if (take_picked(adviser, &row))
        say(adviser,
            "%s yielded to %s for %.0f%% of the step. If that happens often, avoid such nodes with "
            "--exclude.",
            row.total.name, row.count > 1 ? "their owners" : "its owner",
            fmin(100, 100 * row.total.yielded_s / report->elapsed_s));
}

bool report_advise(const report_t *report, report_advice_t *advice)
{
    adviser_t adviser = {.report = report,
                         .summary = report_summary(report),
                         .spent = report_spent(report, report->nodes, report->node_count),
                         .item = report_counts_interpreters(report) ? "call" : report_item_word(report),
                         .picked = calloc(report->node_count + 1, sizeof *adviser.picked),
                         .advice = advice};
    advice->count = 0;
    bool has_memory = report_find_verdict(report, &advice->verdict) && adviser.picked;
    // The figures of a step that broke off are not whole, and nodes that come and go cannot be compared.
    if (has_memory && !report->problem && !report_is_elastic(report) && adviser.summary.items > 0) {
        has_memory = judge_speeds(&adviser);
        judge_balance(&adviser);
        judge_overheads(&adviser);
    }
    if (has_memory)
        judge_losses(&adviser);
    free(adviser.picked);
    return has_memory;
}

void report_print_advice(const report_advice_t *advice, FILE *out)
{
    for (int i = 0; i < advice->count; i++)
        report_print_line("dwm: advice: ", advice->lines[i], out);
    report_print_line("dwm: ", advice->verdict.finding, out);
    report_print_line("dwm: ", advice->verdict.remedy, out);
}
