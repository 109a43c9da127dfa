// SPDX-License-Identifier: GPL-2.0-or-later
// Turns what the root has seen into the step's report.
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "broker/root/root.h"
#include "report/report.h"
#include "wire/auth.h"

enum {
    SAVE_TIMEOUT_S = 10
};

static report_node_t describe(const root_t *root, member_t *member, double elapsed_s,
                              report_timeline_t *timeline)
{
    root_count_yield(member);
    root_timeline_of(member, elapsed_s, timeline);
    return (report_node_t){
        .name = member->name,
        .tasks = member->tasks,
        .speed = member->speed,
        .load = member->load,
        .usable = member->usable,
        .items = root->works ? (int64_t)member->items : -1,
        .idle = root->works_s > 0
                    ? fmax(0, 1 - (member->busy_s / member->tasks + member->rested_s) / root->works_s)
                    : NAN,
        .yielded_s = member->owner == WIRE_NO_OWNER ? NAN : member->yielded_s,
        .timeline = timeline,
    };
}

static bool is_cut_short(const root_t *root)
{
    return root->work.call.kind == WIRE_CALL_DISPATCH && !root->dispatcher.is_whole;
}

static const char *problem(const root_t *root, char text[WIRE_TEXT_BYTES])
{
    uint32_t count = root->options->step.nodes;
    if (root->failed)
        snprintf(text, WIRE_TEXT_BYTES, "the work is incomplete: %s", root->trouble);
    else if (is_cut_short(root))
        snprintf(text, WIRE_TEXT_BYTES, "the work is incomplete: sdwm run stopped early");
    else if (root->joined < count && !root->options->step.secret)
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
    if (root->failed || is_cut_short(root))
        return NULL;
    if (*root->dispatcher.set_aside) {
        snprintf(text, size,
                 "%s%s%s was set aside for failing every command; others took over, and the work is whole",
                 losses->first, *losses->first ? ", and " : "", root->dispatcher.set_aside);
        return text;
    }
    if (!*losses->first)
        return NULL;
    if (losses->tasks + losses->nodes == 1)
        snprintf(text, size, "%s; others took over, and the work is whole", losses->first);
    else
        snprintf(text, size, "%s, the first of %u losses; others took over, and the work is whole",
                 losses->first, losses->tasks + losses->nodes);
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
static void deliver(const report_t *report, const options_t *options)
{
    bool by_plugin = !options->step.secret, to_stderr = !by_plugin && strcmp(options->report, "-") == 0;
    if (by_plugin || to_stderr)
        report_print(report, stderr);
    else
        report_print_line("dwm: ", report->recovered, stderr);
    if (*options->report && !to_stderr)
        save(report, options->report);
}

void root_report(root_t *root)
{
    static const char *const wireups[] = {
        [WIRE_WIREUP_NONE] = "none", [WIRE_WIREUP_PMIX] = "pmix", [WIRE_WIREUP_ROOT] = "root"};
    const options_t *options = root->options;
    if (strcmp(options->report, "none") == 0)
        return;

    report_node_t *nodes = broker_need(calloc(options->step.nodes, sizeof *nodes));
    report_timeline_t *timelines = broker_need(calloc(options->step.nodes, sizeof *timelines));
    double elapsed_s = report_as_saved(wire_now_s() - root->started_s);
    size_t count = 0;
    for (uint32_t i = 0; i < options->step.nodes; i++)
        if (root->members[i].name)
            nodes[count++] = describe(root, &root->members[i], elapsed_s, &timelines[i]);

    wire_placement_t placement;
    bool placed =
        wire_placement_decode(getenv(WIRE_PLACEMENT_ENV), &placement) && placement.job == options->step.job;
    char text[WIRE_TEXT_BYTES], losses[2 * WIRE_TEXT_BYTES];
    char name[WIRE_TEXT_BYTES] = "";
    if (options->step.job && getenv("SLURM_JOB_NAME"))
        snprintf(name, sizeof name, "%s", getenv("SLURM_JOB_NAME"));
    report_t report = {
        .job = options->step.job,
        .step = options->step.step,
        .name = name,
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
