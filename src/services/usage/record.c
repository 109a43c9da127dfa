// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/usage/record.h"

#include <math.h>

#include "common/clock.h"
#include "overlay/need.h"

record_t *record_create(root_t *root, double started_s)
{
    uint32_t nodes = root_step(root)->nodes;
    record_t *record = NEW(record_t, .root = root, .started_s = started_s,
                           .nodes = need(calloc(nodes, sizeof(record_node_t))), .node_count = nodes);
    for (int kind = 0; kind < STRIP_KINDS; kind++)
        record->strips[kind] = need(calloc(nodes, sizeof(wire_strip_t)));
    return record;
}

void record_add_node(record_t *record)
{
    uint32_t id = record->node_count++;
    record->nodes = need(reallocarray(record->nodes, record->node_count, sizeof *record->nodes));
    record->nodes[id] = (record_node_t){0};
    for (int kind = 0; kind < STRIP_KINDS; kind++) {
        record->strips[kind] =
            need(reallocarray(record->strips[kind], record->node_count, sizeof(wire_strip_t)));
        record->strips[kind][id] = (wire_strip_t){0};
    }
}

static const tenure_t *record_tenure(const record_t *record, uint32_t id)
{
    return &(*record->tenures)[id];
}

const node_facts_t *record_facts(const record_t *record, uint32_t id)
{
    return id < root_step(record->root)->nodes ? &root_member(record->root, id)->facts
                                               : &record_tenure(record, id)->lent;
}

void record_destroy(record_t *record)
{
    for (int kind = 0; kind < STRIP_KINDS; kind++)
        free(record->strips[kind]);
    for (uint32_t id = 0; id < root_step(record->root)->nodes; id++)
        parcel_drop(record->nodes[id].figures);
    free(record->nodes);
    free(record->longest);
    report_peaks_free(&record->peaks);
    free(record->problem);
    free(record->recovered);
    free(record->wireup);
    free(record->command);
    free(record);
}

double record_age_s(const record_t *record)
{
    return (record->ended_s ? record->ended_s : clock_now_s()) - record->started_s;
}

void record_end_at(record_t *record, double ended_s)
{
    record->ended_s = ended_s;
}

static void add(const record_t *record, wire_strip_t *strip, double from_s, double to_s, double share)
{
    wire_strip_add(strip, from_s - record->started_s, to_s - record->started_s, share);
}

static double share_of(const record_t *record, uint32_t id, uint32_t tasks)
{
    return tasks ? (double)tasks / record_facts(record, id)->tasks : 0;
}

static bool clock_runs(const record_t *record)
{
    return record->is_in_work && !record->is_stopped;
}

void record_count(record_t *record, uint32_t id)
{
    record_node_t *node = &record->nodes[id];
    double now_s = clock_now_s(),
           works_s = record->works_s + (clock_runs(record) ? now_s - record->work_began_s : 0);
    if (node->yields) {
        node->yielded_s += now_s - node->counted_s;
        node->rested_s += works_s - node->counted_works_s;
        add(record, &record->strips[STRIP_YIELDED][id], node->counted_s, now_s, 1);
    }
    if (node->lost_tasks)
        add(record, &record->strips[STRIP_LOST][id], node->counted_s, now_s,
            share_of(record, id, node->lost_tasks));
    node->counted_s = now_s;
    node->counted_works_s = works_s;
}

void record_set_owner(record_t *record, uint32_t id, wire_owner_t owner)
{
    record_count(record, id);
    record->nodes[id].is_shared = owner != WIRE_NO_OWNER;
    record->nodes[id].yields = wire_owner_needs_node(owner);
}

void record_note_end(record_t *record, uint32_t id)
{
    record->nodes[id].ended_s = clock_now_s();
}

void record_note_ready(record_t *record)
{
    if (!record->ready_s)
        record->ready_s = clock_now_s();
}

void record_begin_work(record_t *record)
{
    record->works++;
    record->is_in_work = true;
    record->is_stopped = false;
    record->work_began_s = clock_now_s();
}

void record_stop_work(record_t *record)
{
    if (!clock_runs(record))
        return;
    record->is_stopped = true;
    record->work_stopped_s = clock_now_s();
    record->works_s += record->work_stopped_s - record->work_began_s;
}

void record_close_work(record_t *record)
{
    record_stop_work(record);
    add(record, &record->in_works, record->work_began_s, record->work_stopped_s, 1);
    record->is_in_work = false;
}

void record_add_items(record_t *record, uint32_t id, uint64_t items, double busy_s)
{
    record->nodes[id].items += items;
    record->nodes[id].busy_s += busy_s;
}

// The part of the current work that the node has yet to tell of begins here.
static double untold_s(const record_t *record, uint32_t id)
{
    return fmax(record->nodes[id].told_s, record->work_began_s);
}

void record_note_busy(record_t *record, uint32_t id, uint8_t share)
{
    double from_s = untold_s(record, id);
    record->nodes[id].told_s = record->is_stopped ? record->work_stopped_s : clock_now_s();
    add(record, &record->strips[STRIP_BUSY][id], from_s, record->nodes[id].told_s, (double)share / UINT8_MAX);
}

void record_note_waste(record_t *record, uint32_t id, double seconds, uint32_t tasks)
{
    double now_s = clock_now_s();
    if (seconds > 0 && tasks > 0)
        add(record, &record->strips[STRIP_WASTED][id], fmax(record->work_began_s, now_s - seconds / tasks),
            now_s, share_of(record, id, tasks));
}

void record_set_lost(record_t *record, uint32_t id, uint32_t tasks)
{
    record_count(record, id);
    record->nodes[id].lost_tasks = tasks;
}

void record_lose_untold(record_t *record, uint32_t id)
{
    if (clock_runs(record))
        add(record, &record->strips[STRIP_LOST][id], untold_s(record, id), clock_now_s(),
            1 - share_of(record, id, record->nodes[id].lost_tasks));
}

void record_add_times(record_t *record, uint32_t id, const record_times_t *times)
{
    record_node_t *node = &record->nodes[id];
    node->cpu_s += times->cpu_s;
    node->run_s += times->run_s;
    node->run_squares += times->run_squares;
    wire_reader_t busy = bytes_reader(times->busy), wasted = bytes_reader(times->wasted);
    wire_get_strip(&busy, &record->strips[STRIP_BUSY][id]);
    wire_get_strip(&wasted, &record->strips[STRIP_WASTED][id]);
}

static void replace_text(char **text, const char *with)
{
    if (!with)
        return;
    free(*text);
    *text = need(strdup(with));
}

void record_add_commands(record_t *record, const report_commands_t *commands)
{
    record->has_commands = true;
    record->commands.failed = (uint64_t)record->commands.failed + commands->failed;
    if (commands->idle.cpus > 0)
        record->commands.idle = commands->idle;
    double run_s = report_as_saved(commands->longest.run_s);
    if (!(run_s > record->commands.longest.run_s))
        return;
    replace_text(&record->longest, commands->longest.command);
    record->commands.longest = commands->longest;
    record->commands.longest.run_s = run_s;
    record->commands.longest.command = record->longest;
}

void record_add_peak(record_t *record, const report_peak_t *peak)
{
    need_room(report_peaks_add(&record->peaks, peak));
}

void record_add_peaks(record_t *record, const report_peaks_t *peaks)
{
    need_room(report_peaks_join(&record->peaks, peaks));
}

void record_set_outcome(record_t *record, const record_outcome_t *outcome)
{
    replace_text(&record->problem, outcome->problem);
    replace_text(&record->recovered, outcome->recovered);
    replace_text(&record->wireup, outcome->wireup);
    replace_text(&record->command, outcome->command);
    record->tells_problem |= outcome->tells_problem;
    record->lacks_counts |= outcome->lacks_counts;
    record->hides_losses |= outcome->hides_losses;
}

double record_absence(const record_t *record, uint32_t id)
{
    const tenure_t *tenure = record_tenure(record, id);
    double age_s = record_age_s(record), from_s = fmax(0, tenure->from_s - record->started_s);
    double to_s = tenure->to_s ? fmin(age_s, tenure->to_s - record->started_s) : age_s;
    return age_s > 0 ? 1 - fmax(0, to_s - from_s) / age_s : 0;
}

void record_make_timeline(const record_t *record, uint32_t id, double elapsed_s, report_timeline_t *timeline)
{
    const record_node_t *node = &record->nodes[id];
    const tenure_t *tenure = record_tenure(record, id);
    wire_strip_t startup = {0}, absent = {0}, watched = record->in_works;
    add(record, &startup, record->started_s,
        record->ready_s || tenure->lent.name ? record->ready_s : root_member(record->root, id)->joined_s, 1);
    // Of a work that never ended, only so much is known.
    if (record->is_in_work)
        add(record, &watched, record->work_began_s, node->told_s, 1);
    if (node->ended_s)
        wire_strip_add(&watched, node->ended_s - record->started_s, elapsed_s, 1);
    if (tenure->from_s > record->started_s)
        add(record, &absent, record->started_s, tenure->from_s, 1);
    if (tenure->to_s)
        wire_strip_add(&absent, fmax(0, tenure->to_s - record->started_s), elapsed_s, 1);
    report_timeline_make(timeline, elapsed_s,
                         (report_strips_t){.absent = &absent,
                                           .startup = &startup,
                                           .lost = &record->strips[STRIP_LOST][id],
                                           .yielded = &record->strips[STRIP_YIELDED][id],
                                           .wasted = &record->strips[STRIP_WASTED][id],
                                           .busy = &record->strips[STRIP_BUSY][id],
                                           .watched = &watched});
    if (record->hides_losses)
        memset(timeline->percent[REPORT_LOST], 0, sizeof timeline->percent[REPORT_LOST]);
}
