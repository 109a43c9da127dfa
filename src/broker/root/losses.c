// SPDX-License-Identifier: GPL-2.0-or-later
// Judges each loss of a task or node. The program goes on only where its answer is sure to be whole.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/root/root.h"

enum {
    MAX_KILLS = 3
};

// Returns why the work cannot go on without what is lost, or NULL if it can.
static const char *obstacle(const root_t *root, const wire_call_t *work)
{
    if (!(work->flags & WIRE_REPEATABLE))
        return "the work is not DWM_REPEATABLE";
    if (root->losses.rank_0 && work->marks & WIRE_GATHERS)
        return "rank 0 was to gather the results";
    return NULL;
}

// The ranks of a lost node are not known, but no rank of the call that is left will have claimed to be its
// source.
static bool source_is_lost(const root_t *root, const wire_call_t *call)
{
    const member_t *source = call == &root->call ? root->next_source : root->cast.source;
    bool all_are_in = call != &root->call || root->entered >= root_nodes(root) - root->losses.gone;
    return sched_ranges_hold(&root->losses.ranks, (sched_range_t){call->second, call->second + 1}) ||
           (call->marks & WIRE_IS_SOURCE ? source->gone : all_are_in);
}

static bool leader_is_lost(const root_t *root)
{
    bool is_lost = sched_ranges_hold(&root->losses.ranks, (sched_range_t){root->leader, root->leader + 1LL});
    for (const member_t *member = root->members; member < root->members + root_nodes(root); member++)
        is_lost |= member->gone && member->leader == root->leader;
    return is_lost;
}

void root_check_losses(root_t *root, const wire_call_t *call)
{
    const losses_t *losses = &root->losses;
    const char *why = NULL;
    if (!*losses->first || call->kind == WIRE_CALL_END)
        return;
    if (call->kind == WIRE_CALL_LOOP)
        why = obstacle(root, call);
    else if (call->kind == WIRE_CALL_POOL)
        why = "a later pool would lack its seeds";
    else if (call->kind == WIRE_CALL_BCAST && source_is_lost(root, call))
        why = "a broadcast was to come from a lost rank";
    else if (call->kind == WIRE_CALL_INIT || call->kind == WIRE_CALL_DISPATCH)
        why = "a later program needs every task";
    else if (call->kind == WIRE_CALL_FINALIZE && !(root->work.call.flags & WIRE_REPEATABLE))
        why = "no DWM_REPEATABLE work made up for it";
    else if (call->kind == WIRE_CALL_FINALIZE && root->work.call.kind != WIRE_CALL_DISPATCH &&
             root->entered >= root_nodes(root) - losses->gone && leader_is_lost(root))
        why = "the leader, lost after the work, may not have written the answer";
    if (why)
        root_trouble(root, "%s, and %s", losses->first, why);
}

// `in_pool` says why a pool cannot do without this one, or is NULL.
static void judge(root_t *root, const char *loss, const char *in_pool)
{
    const root_work_t *work = &root->work;
    if (!*root->losses.first)
        snprintf(root->losses.first, sizeof root->losses.first, "%s", loss);
    const char *why = work->open ? obstacle(root, &work->call) : NULL;
    if (!why && work->open && work->call.kind == WIRE_CALL_POOL)
        why = in_pool;
    if (!root->started)
        root_trouble(root, "%s", loss);
    else if (why)
        root_trouble(root, "%s, and %s", loss, why);
    else if (root->last_call.kind == WIRE_CALL_BCAST)
        root_check_losses(root, &root->last_call);
}

static void watch_for_killers(root_t *root, sched_range_t items)
{
    losses_t *losses = &root->losses;
    losses->fatal = broker_need(reallocarray(losses->fatal, losses->fatal_count + 1, sizeof items));
    losses->fatal[losses->fatal_count++] = items;
    size_t kills = 0;
    for (const sched_range_t *other = losses->fatal; other < losses->fatal + losses->fatal_count; other++) {
        if (other->lo >= items.hi || other->hi <= items.lo)
            continue;
        items = (sched_range_t){other->lo > items.lo ? other->lo : items.lo,
                                other->hi < items.hi ? other->hi : items.hi};
        kills++;
    }
    if (kills < MAX_KILLS && (kills < 2 || losses->tasks < root->options->step.ranks))
        return;
    if (items.hi - items.lo == 1)
        root_trouble(root, "%zu tasks died in the packet with item %" PRId64, kills, items.lo);
    else
        root_trouble(root, "%zu tasks died in the packet with items %" PRId64 " to %" PRId64, kills, items.lo,
                     items.hi - 1);
}

bool root_lose_task(member_t *member, wire_reader_t *body)
{
    root_t *root = member->root;
    uint32_t rank = wire_get_u32(body), task = wire_get_u32(body);
    bool seeded = wire_get_u8(body);
    sched_range_t in_hand;
    in_hand.lo = wire_get_u64(body);
    in_hand.hi = wire_get_u64(body);
    if (body->failed || member->lost_tasks == member->tasks)
        return false;
    root_count_yield(member);
    member->lost_tasks++;
    root->losses.tasks++;
    root->losses.rank_0 |= rank == 0;
    sched_ranges_add(&root->losses.ranks, (sched_range_t){rank, rank + 1LL});
    char loss[WIRE_TEXT_BYTES];
    snprintf(loss, sizeof loss, "rank %u on %s died", rank, member->name);
    judge(root, loss, seeded ? NULL : "it may not have put all its seeds");
    root_dispatcher_note_loss(member, task);
    if (in_hand.hi > in_hand.lo)
        watch_for_killers(root, in_hand);
    if (member->lost_tasks < member->tasks) {
        root_loop_note_slots(member);
        root_release_if_due(root);
    }
    return true;
}

static void go_on_without(member_t *member)
{
    root_t *root = member->root;
    if (root->losses.gone == root_nodes(root))
        root_trouble(root, "%s, and no task is left", root->losses.first);
    root->entered -= member->entered;
    root_results_settle(member, false);
    root_loop_note_slots(member);
    root_cast_note_loss(root);
    if (root->resting)
        root_review_rests(root);
    root_release_if_due(root);
}

bool root_retire(member_t *member, wire_reader_t *body)
{
    root_t *root = member->root;
    sched_quiet_node_t last = {.state = SCHED_RETIRED, .sent = wire_get_u64(body)};
    last.received = wire_get_u64(body);
    root_count_yield(member);
    member->gone = true;
    root->losses.gone++;
    judge(root, root->losses.first, NULL);
    if (member == root->gatherer && root->dispatcher.is_tunnelled && !root->work.over)
        root_dispatcher_note_loss(member, UINT32_MAX);
    go_on_without(member);
    root_pool_note(member, last);
    return true;
}

void root_lose_node(member_t *member, const char *why)
{
    root_t *root = member->root;
    if (member->gone)
        return;
    root_timeline_lose(member);
    member->gone = true;
    root->losses.gone++;
    root->losses.nodes += root->started;
    root->losses.rank_0 |= member == root->gatherer;
    char loss[WIRE_TEXT_BYTES];
    snprintf(loss, sizeof loss, "lost the broker on %s (%s)", member->name, why);
    if (!root->started) {
        root_trouble(root, "%s", loss);
        return;
    }
    judge(root, loss, "a pool cannot do without a node's packets");
    root_dispatcher_note_loss(member, UINT32_MAX);
    go_on_without(member);
}
