// SPDX-License-Identifier: GPL-2.0-or-later
// Carries the scheduler's decisions to the nodes, and their progress to it.
#include <math.h>
#include <stdlib.h>

#include "broker/root/root.h"
#include "common/clock.h"

static bool is_running(const root_t *root)
{
    return root->work.open && !root->work.over && root->work.call.kind == WIRE_CALL_LOOP;
}

static void serve(root_t *root)
{
    if (!is_running(root))
        return;
    for (sched_lease_t lease; sched_next_lease(root->sched, clock_now_s(), &lease);) {
        root->members[lease.node].leases++;
        wire_writer_t body = {0};
        wire_put_u64(&body, lease.items.lo);
        wire_put_u64(&body, lease.items.hi);
        wire_put_double(&body, lease.keep_s);
        wire_put_double(&body, sched_left_s(root->sched));
        member_send(&root->members[lease.node], WIRE_LEASE, &body);
    }
    broker_need(sched_failed(root->sched) ? NULL : root);
    if (sched_undone(root->sched) == 0)
        root_work_stop(root);
    else if (isfinite(sched_wake_s(root->sched)))
        broker_after(root->wake, fmax(0, sched_wake_s(root->sched) - clock_now_s()));
}

static void on_wake(int fd, short what, void *root)
{
    serve(root);
}

static uint32_t slots_of(const member_t *member)
{
    return member->gone || member->rests ? 0 : member->tasks - member->lost_tasks;
}

static void create_scheduler(root_t *root)
{
    sched_node_t *nodes = broker_need(calloc(root_nodes(root), sizeof *nodes));
    for (uint32_t i = 0; i < root_nodes(root); i++)
        nodes[i] = (sched_node_t){.slots = slots_of(&root->members[i]), .speed = root->members[i].usable};
    root->sched = broker_need(sched_create(nodes, root_nodes(root)));
    root->wake = broker_need(evtimer_new(root->base, on_wake, root));
    free(nodes);
}

// A refused commit has already told its bound, so that its items, run again, would prune their own answer.
static void allow_copies(root_t *root, sched_copies_t copies)
{
    if ((root->work.call.flags & (WIRE_REPEATABLE | WIRE_HAS_BOUND)) == WIRE_REPEATABLE)
        sched_allow_copies(root->sched, copies);
}

void root_loop_begin(root_t *root)
{
    const wire_call_t *call = &root->work.call;
    if (!root->sched)
        create_scheduler(root);
    sched_begin(root->sched, (sched_range_t){call->first, call->second});
    for (member_t *member = root->members; member < root->members + root_nodes(root); member++) {
        member->leases = 0;
        if (member->least_items)
            sched_set_least(root->sched, member_id(member), (double)member->least_items + member->tasks - 1);
    }
    allow_copies(root, SCHED_COPY_SILENT);
    serve(root);
}

void root_loop_note_slots(member_t *member)
{
    if (!member->root->sched)
        return;
    if (member->rests && !member->gone)
        sched_rest(member->root->sched, member_id(member));
    else
        sched_set_slots(member->root->sched, member_id(member), slots_of(member));
    serve(member->root);
}

static sched_ranges_t get_ranges(wire_reader_t *body)
{
    sched_ranges_t ranges = {0};
    for (uint32_t count = wire_get_u32(body); count > 0 && !body->failed; count--) {
        int64_t lo = wire_get_u64(body);
        sched_ranges_add(&ranges, (sched_range_t){lo, wire_get_u64(body)});
    }
    broker_need(ranges.failed ? NULL : body);
    return ranges;
}

// The items, their results and their values count together, or not at all.
static bool commit(member_t *member, const sched_ranges_t *done, double busy_s, wire_reader_t *values)
{
    root_t *root = member->root;
    bool repeatable = root->work.call.flags & WIRE_REPEATABLE;
    bool counts = sched_commit(root->sched, member_id(member), done, busy_s, clock_now_s());
    root_results_settle(member, counts);
    member->busy_s += busy_s;
    member->progress.refused_s = counts || done->items == 0 ? 0 : busy_s;
    member->progress.refused_tasks = fmin(member->tasks, done->items);
    if (!counts)
        return repeatable;
    member->items += done->items;
    return !repeatable || done->items == 0 || root_work_add_values(root, values);
}

bool root_loop_progress(member_t *member, wire_reader_t *body)
{
    root_t *root = member->root;
    uint64_t leases_seen = wire_get_u64(body);
    bool asks = wire_get_u8(body);
    bool polls = wire_get_u8(body);
    uint32_t idle_tasks = wire_get_u32(body);
    double busy_s = wire_get_double(body);
    member->progress.busy_share = wire_get_u8(body);
    sched_ranges_t done = get_ranges(body), back = get_ranges(body);
    bool valid =
        !body->failed && root->work.call.kind == WIRE_CALL_LOOP && commit(member, &done, busy_s, body);
    for (size_t i = 0; valid && i < back.count; i++)
        sched_take_back(root->sched, member_id(member), back.each[i]);
    // A loop's end waits for every task, so a copy of a running packet gains only if the loser can drop it.
    if (valid && polls)
        allow_copies(root, SCHED_COPY_SLOW);
    // A request that crossed a lease has been answered by it.
    if (valid && asks && leases_seen == member->leases)
        sched_ask(root->sched, member_id(member), idle_tasks);
    sched_ranges_free(&done);
    sched_ranges_free(&back);
    serve(root);
    return valid;
}
