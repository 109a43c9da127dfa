// SPDX-License-Identifier: GPL-2.0-or-later
// Takes the node's leases, and tells the root what its tasks have done.
#include "common/clock.h"
#include "overlay/need.h"
#include "sched/period.h"
#include "services/loop/deal.h"
#include "services/loop/loop.h"
#include "services/loop/messages.h"

// A timer may fire this much early.
static const double TIMER_SLACK_S = 0.005;

typedef struct {
    node_t *node;
    team_t *team;
    hands_t hands;
    stock_t stock;
    sched_ranges_t back; // not yet told to the root
    uint64_t leases_seen;
    double expires_s, reported_s;
    bool must_report;
    int64_t told_idle;     // -1 if it has not asked since the last lease
    uint32_t rest_changes; // as it last saw them
} loop_t;

static double lease_s(const loop_t *loop)
{
    return sched_lease_s(node_step(loop->node)->nodes);
}

static void begin(void *owner)
{
    loop_t *loop = owner;
    sched_ranges_clear(&loop->stock.unstarted);
    sched_ranges_clear(&loop->hands.done);
    sched_ranges_clear(&loop->back);
    memset(loop->hands.each, 0, node_launch(loop->node)->node.tasks * sizeof(hand_t));
    loop->hands.busy_s = loop->stock.ends_s = loop->expires_s = 0;
    loop->hands.has_results = loop->must_report = false;
    loop->leases_seen = 0;
    loop->reported_s = clock_now_s();
    // The root takes every task as asking.
    loop->told_idle = team_work(loop->team)->alive;
    loop->rest_changes = team_work(loop->team)->rest_changes;
}

static wire_writer_t take_ranges(sched_ranges_t *ranges)
{
    wire_writer_t list = {0};
    for (size_t i = 0; i < ranges->count; i++)
        message_put(&list, MSG(loop_range, ranges->each[i].lo, ranges->each[i].hi));
    need_room(!list.failed && !ranges->failed);
    sched_ranges_clear(ranges);
    return list;
}

static bool any_polls(const loop_t *loop)
{
    EACH_TASK (task, loop->team)
        if (task->deque->shared->polls)
            return true;
    return false;
}

static uint32_t count_idle(const loop_t *loop)
{
    uint32_t idle = 0;
    EACH_TASK (task, loop->team)
        idle += task_is_idle(task);
    return idle;
}

static void report(loop_t *loop, bool asks, uint32_t idle)
{
    bool has_values = team_work(loop->team)->call.flags & WIRE_REPEATABLE && loop->hands.done.items > 0;
    need_room(!loop->stock.unstarted.failed);
    wire_writer_t done = take_ranges(&loop->hands.done), back = take_ranges(&loop->back);
    // The root holds it back until these items count.
    team_tell_bound(loop->team);
    node_send(loop->node, MSG(loop_progress, loop->leases_seen, asks, any_polls(loop), idle,
                              loop->hands.busy_s, team_take_busy_share(loop->team), bytes_of(&done),
                              bytes_of(&back), has_values ? team_values(loop->team) : (bytes_t){0}));
    wire_writer_free(&done);
    wire_writer_free(&back);
    if (has_values)
        team_reset_values(loop->team);
    loop->hands.busy_s = 0;
    loop->hands.has_results = loop->must_report = false;
    loop->reported_s = clock_now_s();
    if (asks)
        loop->told_idle = idle;
}

static void report_done(loop_t *loop)
{
    if (loop->hands.done.items > 0)
        report(loop, false, 0);
}

static void tend(void *owner, const task_t *task)
{
    loop_t *loop = owner;
    const team_work_t *work = team_work(loop->team);
    // With each change of rest, the root forgets the node's last request.
    if (loop->rest_changes != work->rest_changes)
        loop->told_idle = -1;
    loop->rest_changes = work->rest_changes;
    if (task)
        hands_collect(&loop->hands, task, NULL);
    bool asks = !work->is_over && !work->rests && deal_to_all(&loop->hands, &loop->stock);
    uint32_t idle = count_idle(loop);
    bool has_news = loop->hands.done.items > 0 || loop->told_idle < idle;
    bool results_are_due =
        loop->hands.has_results && clock_now_s() >= loop->reported_s + hands_values_s(&loop->hands);
    if (loop->must_report || results_are_due || loop->back.items > 0 || (asks && has_news))
        report(loop, asks, idle);
    double left_s = loop->expires_s - clock_now_s();
    if (idle < work->alive || loop->stock.unstarted.items > 0)
        team_tend_after(loop->team, left_s > 0 ? fmin(left_s + TIMER_SLACK_S, lease_s(loop)) : lease_s(loop));
}

// Nothing may queue for long behind a long item, or on a node that has slowed down.
static void tick(void *owner)
{
    loop_t *loop = owner;
    const team_work_t *work = team_work(loop->team);
    bool is_expired = work->rests || clock_now_s() >= loop->expires_s;
    EACH_TASK (task, loop->team)
        hands_collect(&loop->hands, task, is_expired ? &loop->back : NULL);
    while (is_expired && loop->stock.unstarted.items > 0)
        sched_ranges_add(&loop->back, sched_ranges_take(&loop->stock.unstarted, UINT64_MAX));
    // The root takes a node that says nothing for frozen, and copies its items if it may.
    bool has_news = loop->hands.done.items > 0 || (work->call.flags & WIRE_REPEATABLE && !work->is_over);
    loop->must_report |= has_news && clock_now_s() + TIMER_SLACK_S >= loop->reported_s + lease_s(loop);
    if (loop->back.items > 0)
        report(loop, count_idle(loop) > 0, count_idle(loop));
    tend(loop, NULL);
}

static bool take_lease(void *owner, sender_t sender, const void *fields)
{
    loop_t *loop = owner;
    const loop_lease_t *lease = fields;
    const team_work_t *work = team_work(loop->team);
    if (!team_is_active(loop->team))
        return true;
    if (!work->is_open || work->call.kind != WIRE_CALL_LOOP || lease->hi <= lease->lo ||
        lease->lo < work->call.first || lease->hi > work->call.second)
        return false;
    loop->leases_seen++;
    loop->stock.ends_s = clock_now_s() + lease->left_s;
    loop->expires_s = clock_now_s() + lease->keep_s;
    loop->told_idle = -1;
    sched_ranges_add(&loop->stock.unstarted, (sched_range_t){lease->lo, lease->hi});
    tend(loop, NULL);
    return true;
}

// The root refuses a whole report if one item in it has lost a race, and a cancelled loop runs nothing again.
static void report_apart(void *owner, const task_t *task)
{
    loop_t *loop = owner;
    report_done(loop);
    hands_collect(&loop->hands, task, NULL);
    report_done(loop);
}

static uint64_t account(void *owner)
{
    loop_t *loop = owner;
    EACH_TASK (task, loop->team)
        hands_collect(&loop->hands, task, NULL);
    report_done(loop);
    return 0;
}

static bool revoke_packet(void *owner, const task_t *task)
{
    loop_t *loop = owner;
    return hands_revoke(&loop->hands, task, &loop->back);
}

// All that it has not committed goes back to the root, which watches for items that kill task after task.
static sched_range_t inherit(void *owner, const task_t *task)
{
    loop_t *loop = owner;
    return hands_inherit(&loop->hands, task, &loop->back);
}

void loop_serve_node(node_t *node, team_t *team)
{
    static const route_t from_root[] = {{&loop_lease_type, take_lease}, {0}};
    static const node_service_t service = {.from_root = from_root};
    static const team_kind_t kind = {
        begin, tend, tick, report_apart, revoke_packet, inherit, .account = account};
    loop_t *loop =
        NEW(loop_t, .node = node, .team = team, .stock.ranks = node_step(node)->ranks,
            .hands = {.team = team, .each = need(calloc(node_launch(node)->node.tasks, sizeof(hand_t)))});
    team_add_kind(team, WIRE_CALL_LOOP, &kind, loop);
    node_add_service(node, &service, loop);
}
