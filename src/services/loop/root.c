// SPDX-License-Identifier: GPL-2.0-or-later
// Carries the scheduler's decisions to the nodes, and their progress to it.
#include <inttypes.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/loop/forecast.h"
#include "services/loop/loop.h"
#include "services/loop/messages.h"

typedef struct {
    root_t *root;
    program_t *program;
    record_t *record;
    // These three are made for the first loop.
    sched_t *sched;
    forecast_t *forecast;
    uint64_t *leases; // of each node, in this loop
    watch_t *wake;
} loops_t;

static void serve(void *owner)
{
    loops_t *loops = owner;
    if (!program_runs(loops->program, WIRE_CALL_LOOP))
        return;
    for (sched_lease_t lease; sched_next_lease(loops->sched, clock_now_s(), &lease);) {
        loops->leases[lease.node]++;
        root_send(loops->root, lease.node,
                  MSG(loop_lease, lease.items.lo, lease.items.hi, lease.keep_s, sched_left_s(loops->sched)));
    }
    need_room(!sched_failed(loops->sched));
    if (sched_undone(loops->sched) == 0)
        program_stop_work(loops->program);
    else if (isfinite(sched_wake_s(loops->sched)))
        watch_after(loops->wake, sched_wake_s(loops->sched) - clock_now_s());
}

static bool is_open(const loops_t *loops)
{
    const program_work_t *work = program_work(loops->program);
    return work->is_open && work->call.kind == WIRE_CALL_LOOP;
}

static void recall_if_all_are_held(loops_t *loops)
{
    if (is_open(loops) && sched_free(loops->sched) == 0)
        program_recall(loops->program);
}

static uint32_t slots_of(const program_node_t *node)
{
    return node->is_gone || node->rests ? 0 : node->tasks;
}

static void create_scheduler(loops_t *loops)
{
    uint32_t count = root_step(loops->root)->nodes;
    sched_node_t *nodes = need(calloc(count, sizeof *nodes));
    for (uint32_t id = 0; id < count; id++)
        nodes[id] = (sched_node_t){slots_of(program_node(loops->program, id)),
                                   root_member(loops->root, id)->facts.usable};
    loops->sched = need(sched_create(nodes, count));
    loops->forecast = forecast_create(loops->root, loops->program, loops->sched);
    loops->leases = need(calloc(count, sizeof *loops->leases));
    free(nodes);
}

// A refused commit's node keeps its bound, so that its items, run again there, would prune their own answer.
static void allow_copies(loops_t *loops, sched_copies_t copies)
{
    if ((program_work(loops->program)->call.flags & (WIRE_REPEATABLE | WIRE_HAS_BOUND)) == WIRE_REPEATABLE)
        sched_allow_copies(loops->sched, copies);
}

static void begin(void *owner, const wire_call_t *call)
{
    loops_t *loops = owner;
    if (!loops->sched)
        create_scheduler(loops);
    forecast_watch(loops->forecast);
    sched_begin(loops->sched, (sched_range_t){call->first, call->second});
    for (uint32_t id = 0; id < root_step(loops->root)->nodes; id++) {
        const program_node_t *node = program_node(loops->program, id);
        loops->leases[id] = 0;
        if (node->least_items)
            sched_set_least(loops->sched, id,
                            (double)node->least_items + root_member(loops->root, id)->facts.tasks - 1);
    }
    allow_copies(loops, SCHED_COPY_SILENT);
    serve(loops);
}

static void on_change(void *owner, uint32_t id)
{
    loops_t *loops = owner;
    const program_node_t *node = program_node(loops->program, id);
    if (!loops->sched)
        return;
    if (node->rests && !node->is_gone)
        sched_rest(loops->sched, id);
    else
        sched_set_slots(loops->sched, id, slots_of(node));
    serve(loops);
    recall_if_all_are_held(loops);
}

static void on_failure(void *owner, char detail[WIRE_TEXT_BYTES])
{
    const loops_t *loops = owner;
    const wire_call_t *call = &program_work(loops->program)->call;
    if (is_open(loops) && sched_undone(loops->sched) > 0)
        snprintf(detail, WIRE_TEXT_BYTES, "; %" PRIu64 " of %" PRId64 " items are not known to be done",
                 sched_undone(loops->sched), call->second - call->first);
}

// Returns false unless they are in order, and inside the loop.
static bool get_ranges(bytes_t list, const wire_call_t *call, sched_ranges_t *ranges)
{
    wire_reader_t reader = bytes_reader(list);
    int64_t least = call->first;
    for (loop_range_t range; message_next(&reader, &loop_range_type, &range); least = range.hi) {
        if (range.lo < least || range.hi <= range.lo || range.hi > call->second)
            return false;
        sched_ranges_add(ranges, (sched_range_t){range.lo, range.hi});
    }
    need_room(!ranges->failed);
    return !reader.failed;
}

// The items, their results, their bound and their values count together, or not at all.
static bool commit(loops_t *loops, uint32_t id, const sched_ranges_t *done, const loop_progress_t *progress)
{
    bool is_repeatable = program_work(loops->program)->call.flags & WIRE_REPEATABLE;
    bool counts = sched_commit(loops->sched, id, done, progress->busy_s, clock_now_s());
    program_settle_results(loops->program, id, counts);
    record_add_items(loops->record, id, counts ? done->items : 0, progress->busy_s);
    record_note_busy(loops->record, id, progress->busy_share);
    if (counts)
        return !is_repeatable || done->items == 0 || program_add_values(loops->program, progress->values);
    record_note_waste(loops->record, id, progress->busy_s,
                      fmin(root_member(loops->root, id)->facts.tasks, done->items));
    return is_repeatable;
}

static bool take_progress(void *owner, sender_t sender, const void *fields)
{
    loops_t *loops = owner;
    const loop_progress_t *progress = fields;
    const program_work_t *work = program_work(loops->program);
    // The last task of a node may die after the node has accounted for all, and as the work ends.
    if (!program_heeds(loops->program, sender.id) || !work->is_open)
        return true;
    sched_ranges_t done = {0}, back = {0};
    bool is_valid = is_open(loops) && get_ranges(progress->done, &work->call, &done) &&
                    get_ranges(progress->back, &work->call, &back) &&
                    commit(loops, sender.id, &done, progress);
    for (size_t i = 0; is_valid && i < back.count; i++)
        sched_take_back(loops->sched, sender.id, back.each[i]);
    sched_ranges_free(&done);
    sched_ranges_free(&back);
    if (!is_valid)
        return false;
    // A loop's end waits for every task, so a copy of a running packet gains only if the loser can drop it.
    if (progress->polls)
        allow_copies(loops, SCHED_COPY_SLOW);
    // A request that crossed a lease has been answered by it.
    if (progress->asks && progress->leases_seen == loops->leases[sender.id])
        sched_ask(loops->sched, sender.id, progress->idle_tasks);
    serve(loops);
    recall_if_all_are_held(loops);
    return true;
}

void loop_serve_root(root_t *root, program_t *program, record_t *record)
{
    static const route_t from_nodes[] = {{&loop_progress_type, take_progress}, {0}};
    static const root_service_t service = {.from_nodes = from_nodes};
    static const program_kind_t kind = {.begin = begin, .on_change = on_change, .on_failure = on_failure};
    loops_t *loops = NEW(loops_t, .root = root, .program = program, .record = record);
    loops->wake = watch_timer(root_reactor(root), serve, loops);
    program_add_kind(program, WIRE_CALL_LOOP, &kind, loops);
    root_add_service(root, &service, loops);
}
