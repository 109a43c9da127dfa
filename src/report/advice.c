// SPDX-License-Identifier: MIT
#include "report/advice.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "report/commands.h"
#include "report/rows.h"

// Less time than this is not worth a word, and too short to judge by.
static const double LEAST_S = 2;
// Shares of the step that are worth a word: of what cannot be avoided altogether, and of what can.
static const double LARGE = 0.25, NOTABLE = 0.05;
// Benchmarks and unlike programs differ by less than this.
static const double SLOW = 0.6;
// Rates within this of each other count as one.
static const double ALIKE = 0.88;
// Nodes whose speeds differ by this factor show whether items follow the benchmark.
static const double UNLIKE = 1.5;
// A command is long if it takes this many times the mean of the others.
static const double LONG = 2;

enum {
    LEAST_ITEMS = 30,   // of a node, for their costs to even out
    ITEMS_PER_TASK = 4, // with fewer, no schedule can balance
};

typedef struct {
    const report_t *report;
    report_summary_t summary;
    report_spent_t spent;
    double wait_s; // of a command; 0 for other items
    double usual_pace, usual_pace_without_wait;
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

// Items in a second of one task, for each point of the benchmark. NAN if the node cannot be judged.
static double pace_of(const report_t *report, const report_node_t *node)
{
    double busy_s = report->work_s * (1 - node->idle);
    report_spent_t spent = report_spent(report, node, 1);
    bool was_disturbed =
        node->yielded_s > 0 || spent.share[REPORT_LOST] + spent.share[REPORT_REDONE] > NOTABLE;
    bool is_known = node->items >= LEAST_ITEMS && busy_s >= LEAST_S && node->speed > 0 && !was_disturbed;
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
        if (!(ratio >= ALIKE && ratio <= 1 / ALIKE))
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

// The part of its benchmark at which the node ran. It gets the benefit of any doubt on how long items wait.
static double ratio_of(const adviser_t *adviser, const report_node_t *node)
{
    double pace = pace_of(adviser->report, node);
    return fmax(pace / adviser->usual_pace,
                pace * (adviser->wait_s * node->speed + 1 / adviser->usual_pace_without_wait));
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

static bool load_explains(const report_node_t *node, double ratio)
{
    double left = node->usable / node->speed;
    return node->load > 0 && left < 1 - LARGE && ratio >= SLOW * left;
}

// Work that waits for a disk or a network runs at one rate on all nodes, and the fast ones are not to blame.
static bool ignores_speed(adviser_t *adviser)
{
    double least = INFINITY, most = 0;
    bool some_seem_slow = false;
    EACH_NODE (node, adviser->report) {
        double pace = pace_of(adviser->report, node);
        least = fmin(least, pace * node->speed);
        most = fmax(most, pace * node->speed);
        some_seem_slow |=
            pace < SLOW * adviser->usual_pace && !load_explains(node, pace / adviser->usual_pace);
    }
    return some_seem_slow && least >= ALIKE * most;
}

static void name_slow_nodes(adviser_t *adviser, bool by_load)
{
    double sum = 0;
    EACH_NODE (node, adviser->report) {
        double ratio = ratio_of(adviser, node);
        if (ratio < SLOW && load_explains(node, ratio) == by_load) {
            adviser->picked[adviser->picked_count++] = *node;
            sum += ratio;
        }
    }
    report_row_t row;
    char text[16];
    if (take_picked(adviser, &row))
        say(adviser,
            "%s ran at about %s of %s benchmark, going by the other nodes and if items cost alike. %s",
            row.total.name, in_words(sum / row.count, text), row.count > 1 ? "their" : "its",
            by_load ? "Local load at the start accounts for that; --dwm-min-speed keeps a job off busy nodes."
                    : "Look for load that came later, or try another --dwm-profile.");
}

// Returns false without memory.
static bool judge_speeds(adviser_t *adviser)
{
    const report_t *report = adviser->report;
    if (report->commands && !(report_commands_compute(report) && report_commands_are_alike(report)))
        return true;
    if (!find_usual_pace(report, 0, &adviser->usual_pace))
        return false;
    adviser->wait_s = report->commands ? find_wait_s(report, adviser->usual_pace) : 0;
    if (!find_usual_pace(report, adviser->wait_s, &adviser->usual_pace_without_wait))
        return false;
    if (ignores_speed(adviser))
        say(adviser, "Fast and slow nodes did items at about one rate. If the work waits for something "
                     "other than the CPU, --dwm=thrifty leaves the fast nodes to others.");
    else
        name_slow_nodes(adviser, false);
    name_slow_nodes(adviser, true);
    return true;
}

static bool is_worth_a_word(const adviser_t *adviser, double share, double least)
{
    return share >= least && adviser->report->elapsed_s >= LEAST_S;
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
    bool began_late = commands->longest.run_s < ALIKE * report->work_s;
    say(adviser,
        "Tasks were idle for %.0f%% of the work, and command %" PRId64 " alone took %.1f s on %s. %s: %s",
        idle_percent, commands->longest.number, commands->longest.run_s, commands->longest.node,
        began_late ? "Split such commands, or start them first, as sdwm run --longest-first does"
                   : "More tasks cannot shorten that, so split it",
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
    if (!(percent >= 100 * LARGE && report->work_s >= LEAST_S))
        return;
    if (one_command_stands_out(adviser))
        name_longest(adviser, percent);
    else if (adviser->summary.items < (all_once_worked(report) ? ITEMS_PER_TASK : 1) * adviser->spent.tasks)
        say(adviser,
            "Tasks were idle for %.0f%% of the work: %" PRId64
            " item%s too few for %.0f tasks. Split the work more finely, or ask for fewer tasks.",
            percent, adviser->summary.items, adviser->summary.items == 1 ? " is" : "s are",
            adviser->spent.tasks);
    else if (idles_at_the_end(report))
        say(adviser,
            "Tasks were idle for %.0f%% of the work, mostly while the last items ran. Split long items, or "
            "start them first, as sdwm run --longest-first does.",
            percent);
    else
        say(adviser, "Tasks were idle for %.0f%% of the work, so the job may do as well with fewer.",
            percent);
}

// A program that gives DWM no work shows only when each node's tasks ended.
static void judge_early_ends(adviser_t *adviser)
{
    const report_t *report = adviser->report;
    double idle = adviser->spent.share[REPORT_IDLE];
    if (!is_worth_a_word(adviser, idle, LARGE))
        return;
    double least_idle = INFINITY, late_speed = NAN;
    EACH_NODE (node, report) {
        double own = share_of(report, node, REPORT_IDLE);
        if (own >= LARGE)
            adviser->picked[adviser->picked_count++] = *node;
        late_speed = own < least_idle ? node->usable : late_speed;
        least_idle = fmin(least_idle, own);
    }
    report_row_t early;
    if (least_idle < NOTABLE && take_picked(adviser, &early))
        say(adviser, "The tasks on %s ended early, which left %.0f%% of the step's task time idle. %s",
            early.total.name, 100 * idle,
            late_speed < (1 - LARGE) * early.total.usable
                ? "A slower node came last: try --dwm=even, or share the work through sdwm run or libdwm."
                : "Unless they failed, sdwm run or libdwm could share the work out.");
    adviser->picked_count = 0;
}

static void judge_overheads(adviser_t *adviser)
{
    const report_t *report = adviser->report;
    double startup = adviser->spent.share[REPORT_STARTUP];
    double outside_s = report->elapsed_s * (1 - startup) - report->work_s;
    // Commands that fail at once make any start-up look long.
    bool has_failures = report->commands && report->commands->failed;
    if (!has_failures && startup >= LARGE && startup * report->elapsed_s >= LEAST_S)
        say(adviser, "Start-up took %.1f s, %.0f%% of the step. Give each step more work.",
            startup * report->elapsed_s, 100 * startup);
    // The end of a work can wait for a task that is stuck behind an owner.
    if (outside_s >= fmax(LEAST_S, 2 * LARGE * report->elapsed_s) &&
        adviser->spent.share[REPORT_YIELDED] == 0)
        say(adviser, "%.0f%% of the step passed outside its shared work, where DWM balances nothing.",
            100 * outside_s / report->elapsed_s);
}

static void judge_losses(adviser_t *adviser)
{
    const report_t *report = adviser->report;
    const double *share = adviser->spent.share;
    if (is_worth_a_word(adviser, share[REPORT_REDONE], NOTABLE) && !report->problem)
        say(adviser,
            "%.0f%% of the step's task time was spent on work that did not count. Shorter items lose less "
            "when they must run again.",
            100 * share[REPORT_REDONE]);
    EACH_NODE (node, report)
        if (node->yielded_s >= fmax(LEAST_S, LARGE * report->elapsed_s))
            adviser->picked[adviser->picked_count++] = *node;
    report_row_t row;
    if (take_picked(adviser, &row))
        say(adviser, "%s yielded to %s for %.0f%% of the step. If that is usual, use --exclude.",
            row.total.name, row.count > 1 ? "their owners" : "its owner",
            fmin(100, 100 * row.total.yielded_s / report->elapsed_s));
}

bool report_advise(const report_t *report, report_advice_t *advice)
{
    adviser_t adviser = {.report = report,
                         .summary = report_summary(report),
                         .spent = report_spent(report, report->nodes, report->node_count),
                         .picked = calloc(report->node_count + 1, sizeof *adviser.picked),
                         .advice = advice};
    advice->count = 0;
    bool has_memory = adviser.picked;
    // The figures of a step that broke off are not whole.
    if (has_memory && !report->problem && adviser.summary.items > 0) {
        has_memory = judge_speeds(&adviser);
        judge_balance(&adviser);
        judge_overheads(&adviser);
    } else if (has_memory && !report->problem && adviser.summary.items < 0) {
        judge_early_ends(&adviser);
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
}
