// SPDX-License-Identifier: GPL-2.0-or-later
// Turns what the root has seen into the step's report.
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "broker/root/printer.h"
#include "broker/root/root.h"
#include "common/clock.h"
#include "report/report.h"

// A run is over this soon after a signal has ended its first worker, so an earlier loss was a real one.
static const double SIGNAL_S = 5;

enum {
    SAVE_TIMEOUT_S = 10
};

// Slurm kills a cancelled job's processes as soon as its batch shell has died, and a cancelled step's at
// once. What the root then sees first is chance. The loss of only some nodes is something else.
static bool was_killed(const root_t *root)
{
    return root->dispatcher.is_serving && (root->losses.nodes == 0 || root->losses.gone == root_nodes(root));
}

static bool losses_are_a_signals(const root_t *root)
{
    const dispatcher_t *dispatcher = &root->dispatcher;
    double end_s = dispatcher->is_serving ? clock_now_s() : dispatcher->stopped_s;
    return (dispatcher->signal || was_killed(root)) && dispatcher->first_loss_s > end_s - SIGNAL_S;
}

static report_node_t describe(const root_t *root, member_t *member, double elapsed_s,
                              report_timeline_t *timeline)
{
    root_count_yield(member);
    root_timeline_of(member, elapsed_s, timeline);
    if (losses_are_a_signals(root))
        memset(timeline->percent[REPORT_LOST], 0, sizeof timeline->percent[REPORT_LOST]);
    double count = fmax(1, member->items), mean_s = member->run_s / count;
    return (report_node_t){
        .name = member->name,
        .tasks = member->tasks,
        .speed = member->speed,
        .load = member->load,
        .usable = member->usable,
        .items = root->works && !root->dispatcher.is_serving ? (int64_t)member->items : -1,
        .idle = root->works_s > 0 && !root->dispatcher.is_serving
                    ? fmax(0, 1 - (member->busy_s / member->tasks + member->rested_s) / root->works_s)
                    : NAN,
        .yielded_s = member->owner == WIRE_NO_OWNER ? NAN : member->yielded_s,
        .timeline = timeline,
        .cpu_s = member->cpu_s,
        .run_s = member->run_s,
        .run_sd_s = sqrt(fmax(0, member->run_squares / count - mean_s * mean_s)),
    };
}

static bool is_cut_short(const root_t *root)
{
    return root->work.call.kind == WIRE_CALL_DISPATCH && !root->dispatcher.is_whole;
}

static const char *problem(const root_t *root, char text[WIRE_TEXT_BYTES])
{
    uint32_t count = root->options->step.nodes;
    int signal = root->dispatcher.signal;
    if (signal && root->dispatcher.is_whole)
        return NULL;
    if (signal)
        snprintf(text, WIRE_TEXT_BYTES, "the work is incomplete: sdwm run was stopped by signal %d (%s)",
                 signal, strsignal(signal));
    else if (was_killed(root))
        snprintf(text, WIRE_TEXT_BYTES,
                 "the work is incomplete: sdwm was ended from outside, as when its job is cancelled");
    else if (root->failed)
        snprintf(text, WIRE_TEXT_BYTES, "the work is incomplete: %s", root->trouble);
    else if (is_cut_short(root))
        snprintf(text, WIRE_TEXT_BYTES, "the work is incomplete: sdwm run stopped early");
    else if (root->joined < count && root->options->by_plugin)
        snprintf(text, WIRE_TEXT_BYTES,
                 "%u of %u nodes sent no figures; each needs the same spank_dwm.so and a route to srun",
                 count - root->joined, count);
    else
        return NULL;
    return text;
}

static const char *recovered(const root_t *root, char *text, size_t size)
{
    const losses_t *losses = &root->losses;
    const char *outcome =
        root->dispatcher.commands.failed ? "others took over" : "others took over, and the work is whole";
    if (root->failed || is_cut_short(root) || losses_are_a_signals(root))
        return NULL;
    if (*root->dispatcher.set_aside)
        snprintf(text, size, "%s%s%s was set aside for failing every command; %s", losses->first,
                 *losses->first ? ", and " : "", root->dispatcher.set_aside, outcome);
    else if (!*losses->first)
        return NULL;
    else if (losses->tasks + losses->nodes == 1)
        snprintf(text, size, "%s; %s", losses->first, outcome);
    else
        snprintf(text, size, "%s, the first of %u losses; %s", losses->first, losses->tasks + losses->nodes,
                 outcome);
    return text;
}

static void interrupt(int number)
{
    alarm(1);
}

// srun waits for this process, so a pipe with no reader must not hold it, and the user may end it.
static void save(const report_t *report, const char *pattern)
{
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(SAVE_TIMEOUT_S);
    report_save(report, pattern, stderr);
    alarm(0);
}

// Under the plugin the report is printed, and may also be saved. Elsewhere it is only what was asked for.
static bool is_printed(const options_t *options)
{
    return options->by_plugin ? strcmp(options->report, "none") != 0 : strcmp(options->report, "-") == 0;
}

static void deliver(const report_t *report, const options_t *options)
{
    if (is_printed(options))
        report_print(report, stderr);
    else
        report_print_line("dwm: ", report->recovered, stderr);
    if (*options->report && (options->by_plugin || !is_printed(options)))
        save(report, options->report);
}

bool root_report_takes_failure(root_t *root)
{
    return root->dispatcher.has_untold_failure = root->dispatcher.is_serving || root->dispatcher.signal;
}

static uint32_t number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtoul(text, NULL, 10) : 0;
}

report_t root_report_heading(const options_t *options)
{
    if (!options->step.job)
        return (report_t){0};
    return (report_t){.job = options->step.job,
                      .step = options->step.step,
                      .name = getenv("SLURM_JOB_NAME"),
                      .array_job = number_in("SLURM_ARRAY_JOB_ID"),
                      .array_task = number_in("SLURM_ARRAY_TASK_ID")};
}

void root_report(root_t *root)
{
    static const char *const wireups[] = {
        [WIRE_WIREUP_NONE] = "none", [WIRE_WIREUP_PMIX] = "pmix", [WIRE_WIREUP_ROOT] = "root"};
    const options_t *options = root->options;
    char text[WIRE_TEXT_BYTES], losses[2 * WIRE_TEXT_BYTES];
    printer_end_lines();
    if (root->dispatcher.has_untold_failure && !is_printed(options))
        report_print_line("dwm: ", problem(root, text), stderr);
    if (strcmp(options->report, "none") == 0)
        return;

    report_node_t *nodes = broker_need(calloc(options->step.nodes, sizeof *nodes));
    report_timeline_t *timelines = broker_need(calloc(options->step.nodes, sizeof *timelines));
    double elapsed_s = report_as_saved(clock_now_s() - root->started_s);
    size_t count = 0;
    for (uint32_t i = 0; i < options->step.nodes; i++)
        if (root->members[i].name)
            nodes[count++] = describe(root, &root->members[i], elapsed_s, &timelines[i]);

    wire_placement_t placement;
    bool placed =
        wire_placement_decode(getenv(WIRE_PLACEMENT_ENV), &placement) && placement.job == options->step.job;
    report_t heading = root_report_heading(options);
    char name[WIRE_TEXT_BYTES];
    snprintf(name, sizeof name, "%s", heading.name ? heading.name : "");
    report_t report = {
        .job = options->step.job,
        .step = options->step.step,
        .array_job = heading.array_job,
        .array_task = heading.array_task,
        .name = name,
        .commands = root->dispatcher.runs && !root->dispatcher.is_serving ? &root->dispatcher.commands : NULL,
        .command = *root->dispatcher.command ? root->dispatcher.command : options->command,
        .policy = *options->policy ? options->policy : "off",
        .wireup = *options->wireup ? options->wireup : wireups[root->wireup],
        .elapsed_s = elapsed_s,
        .interval_s = wire_strip_bin_s(elapsed_s),
        .work_s = root->works_s,
        .runtime_s = options->runtime_s,
        .placement = placed ? &placement : NULL,
        .problem = problem(root, text),
        .recovered = recovered(root, losses, sizeof losses),
        .nodes = nodes,
        .node_count = count,
    };
    report_round(&report, nodes, placed ? &placement : NULL);
    deliver(&report, options);
    free(timelines);
    free(nodes);
}
