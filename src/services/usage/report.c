// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a record into a report.
#include <math.h>

#include "overlay/need.h"
#include "services/usage/record.h"

// Under the plugin the report is printed, and may also be saved. Elsewhere it is only what was asked for.
usage_wishes_t usage_wishes(const launch_t *launch)
{
    bool by_plugin = launch->starter == LAUNCH_BY_PLUGIN, is_wanted = strcmp(launch->report, "none") != 0;
    bool is_printed = by_plugin ? is_wanted : strcmp(launch->report, "-") == 0;
    return (usage_wishes_t){is_wanted, is_printed,
                            is_wanted && (by_plugin || !is_printed) ? launch->report : ""};
}

static uint32_t number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtoul(text, NULL, 10) : 0;
}

report_t usage_heading(const launch_t *launch)
{
    if (!launch->step.job)
        return (report_t){0};
    return (report_t){.job = launch->step.job,
                      .step = launch->step.step,
                      .name = getenv("SLURM_JOB_NAME"),
                      .array_job = number_in("SLURM_ARRAY_JOB_ID"),
                      .array_task = number_in("SLURM_ARRAY_TASK_ID")};
}

static report_node_t describe(record_t *record, uint32_t id, double elapsed_s, report_timeline_t *timeline)
{
    record_count(record, id);
    record_make_timeline(record, id, elapsed_s, timeline);
    const node_facts_t *facts = &root_member(record->root, id)->facts;
    const record_node_t *node = &record->nodes[id];
    double count = fmax(1, node->items), mean_s = node->run_s / count;
    return (report_node_t){
        .name = facts->name,
        .tasks = facts->tasks,
        .speed = facts->speed,
        .load = facts->load,
        .usable = facts->usable,
        .items = record->works && !record->lacks_counts ? (int64_t)node->items : -1,
        .idle = record->works_s > 0 && !record->lacks_counts
                    ? fmax(0, 1 - (node->busy_s / facts->tasks + node->rested_s) / record->works_s)
                    : NAN,
        .yielded_s = node->is_shared ? node->yielded_s : NAN,
        .timeline = timeline,
        .cpu_s = node->cpu_s,
        .run_s = node->run_s,
        .run_sd_s = sqrt(fmax(0, node->run_squares / count - mean_s * mean_s)),
    };
}

static const char *problem(const record_t *record, char text[WIRE_TEXT_BYTES])
{
    uint32_t count = root_step(record->root)->nodes, joined = root_joined(record->root);
    if (record->problem || joined == count || root_launch(record->root)->starter != LAUNCH_BY_PLUGIN)
        return record->problem;
    snprintf(text, WIRE_TEXT_BYTES,
             "%u of %u nodes sent no figures; each needs the same spank_dwm.so and a route to srun",
             count - joined, count);
    return text;
}

void record_report(record_t *record, void (*take)(void *taker, const report_t *report), void *taker)
{
    const launch_t *launch = root_launch(record->root);
    report_t report = usage_heading(launch);
    report_node_t *nodes = need(calloc(launch->step.nodes, sizeof *nodes));
    report_timeline_t *timelines = need(calloc(launch->step.nodes, sizeof *timelines));
    report.elapsed_s = report_as_saved(record_age_s(record));
    for (uint32_t id = 0; id < launch->step.nodes; id++)
        if (root_member(record->root, id)->state != MEMBER_AWAITED)
            nodes[report.node_count++] = describe(record, id, report.elapsed_s, &timelines[id]);

    wire_placement_t placement;
    bool is_placed =
        wire_placement_decode(getenv(WIRE_PLACEMENT_ENV), &placement) && placement.job == report.job;
    char name[WIRE_TEXT_BYTES], text[WIRE_TEXT_BYTES];
    snprintf(name, sizeof name, "%s", report.name ? report.name : "");
    report.name = name;
    report.run = record->run;
    report.commands = record->has_commands && !record->lacks_counts ? &record->commands : NULL;
    report.command = record->command;
    report.policy = *launch->policy ? launch->policy : "off";
    report.wireup = *launch->wireup ? launch->wireup : record->wireup ? record->wireup : "none";
    report.interval_s = wire_strip_bin_s(report.elapsed_s);
    report.work_s = record->works_s;
    report.runtime_s = launch->runtime_s;
    report.placement = is_placed ? &placement : NULL;
    report.problem = problem(record, text);
    report.recovered = record->problem ? NULL : record->recovered;
    report.nodes = nodes;
    report_round(&report, nodes, is_placed ? &placement : NULL);
    take(taker, &report);
    free(timelines);
    free(nodes);
}
