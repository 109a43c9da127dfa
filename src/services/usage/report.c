// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a record into a report.
#include <math.h>

#include "overlay/need.h"
#include "services/usage/messages.h"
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

wire_resources_t *usage_align(const usage_share_t *share, double started_s, double elapsed_s,
                              wire_resources_t *used)
{
    if (share->measured.size == 0)
        return NULL;
    wire_reader_t reader = bytes_reader(share->measured);
    wire_measured_t measured = wire_get_measured(&reader);
    *used = wire_measured_align(&measured, fmax(0, share->began_s - started_s), wire_strip_bin_s(elapsed_s));
    return used;
}

usage_share_t record_share(record_t *record, uint32_t id)
{
    record_count(record, id);
    const record_node_t *node = &record->nodes[id];
    usage_figures_t figures = {0};
    if (node->figures) {
        frame_t frame = parcel_frame(node->figures);
        message_get(&frame, &usage_figures_type, &figures);
    }
    return (usage_share_t){figures.ranks, node->is_shared ? node->yielded_s : NAN, node->began_s,
                           figures.measured};
}

static report_node_t describe(record_t *record, uint32_t id, double elapsed_s, report_timeline_t *timeline,
                              wire_resources_t *used)
{
    usage_share_t share = record_share(record, id);
    record_make_timeline(record, id, elapsed_s, timeline);
    const node_facts_t *facts = record_facts(record, id);
    const record_node_t *node = &record->nodes[id];
    double count = fmax(1, node->items), mean_s = node->run_s / count;
    double absent = record_absence(record, id), held_s = record->works_s * (1 - absent);
    return (report_node_t){
        .name = facts->name,
        .tasks = share.ranks ? share.ranks : facts->tasks,
        .speed = facts->speed,
        .load = facts->load,
        .usable = facts->usable,
        .items = record->works && !record->lacks_counts ? (int64_t)node->items : -1,
        .idle = held_s > 0 && !record->lacks_counts
                    ? fmax(0, 1 - (node->busy_s / facts->tasks + node->rested_s) / held_s)
                    : NAN,
        .yielded_s = share.yielded_s,
        .absent = absent,
        .is_lent = id >= root_step(record->root)->nodes,
        .timeline = timeline,
        .cpu_s = node->cpu_s,
        .run_s = node->run_s,
        .run_sd_s = sqrt(fmax(0, node->run_squares / count - mean_s * mean_s)),
        .used = usage_align(&share, record->started_s, elapsed_s, used),
    };
}

const char *usage_describe_absent(uint32_t nodes, uint32_t joined, char text[WIRE_TEXT_BYTES])
{
    snprintf(text, WIRE_TEXT_BYTES,
             "%u of %u nodes sent no figures; each needs the same spank_dwm.so and a route to srun",
             nodes - joined, nodes);
    return text;
}

static const char *problem(const record_t *record, char text[WIRE_TEXT_BYTES])
{
    uint32_t count = root_step(record->root)->nodes, joined = root_joined(record->root);
    if (record->problem || joined == count || root_launch(record->root)->starter != LAUNCH_BY_PLUGIN)
        return record->problem;
    return usage_describe_absent(count, joined, text);
}

void usage_complete(const launch_t *launch, report_t report, report_node_t *nodes, usage_take_f *take,
                    void *taker)
{
    wire_placement_t placement;
    wire_job_t asked;
    bool is_placed =
        wire_placement_decode(getenv(WIRE_PLACEMENT_ENV), &placement) && placement.job == report.job;
    char name[WIRE_TEXT_BYTES];
    snprintf(name, sizeof name, "%s", report.name ? report.name : "");
    report.name = name;
    report.policy = *launch->policy ? launch->policy : "off";
    report.interval_s = wire_strip_bin_s(report.elapsed_s);
    report.runtime_s = launch->runtime_s;
    report.placement = is_placed ? &placement : NULL;
    report.asked = wire_job_find(report.job, &asked) ? &asked : NULL;
    report.nodes = nodes;
    report_round(&report, nodes, is_placed ? &placement : NULL);
    take(taker, &report);
}

void record_make_report(record_t *record, usage_take_f *take, void *taker)
{
    const launch_t *launch = root_launch(record->root);
    report_t report = usage_heading(launch);
    report_node_t *nodes = need(calloc(record->node_count, sizeof *nodes));
    report_timeline_t *timelines = need(calloc(record->node_count, sizeof *timelines));
    wire_resources_t *used = need(calloc(record->node_count, sizeof *used));
    report.elapsed_s = report_as_saved(record_age_s(record));
    for (uint32_t id = 0; id < record->node_count; id++)
        if (record_absence(record, id) < 1 &&
            (id >= launch->step.nodes || root_member(record->root, id)->state != MEMBER_AWAITED))
            nodes[report.node_count++] = describe(record, id, report.elapsed_s, &timelines[id], &used[id]);

    char text[WIRE_TEXT_BYTES];
    report.run = record->run;
    report.has_failed = record->has_failed;
    report.peaks = record->peaks;
    report.commands = record->has_commands && !record->lacks_counts ? &record->commands : NULL;
    report.command = record->command;
    report.wireup = *launch->wireup ? launch->wireup : record->wireup ? record->wireup : "none";
    report.work_s = record->works_s;
    report.problem = problem(record, text);
    report.recovered = record->problem ? NULL : record->recovered;
    usage_complete(launch, report, nodes, take, taker);
    free(used);
    free(timelines);
    free(nodes);
}
