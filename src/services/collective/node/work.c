// SPDX-License-Identifier: GPL-2.0-or-later
// The course of a loop or pool on one node.
#include <math.h>
#include <stdarg.h>

#include "common/clock.h"
#include "overlay/caps.h"
#include "overlay/need.h"
#include "services/collective/node/state.h"

// A task holds its lock for well under a microsecond, unless it has been preempted.
enum {
    LOCK_TRIES = 200
};
static const double LOCK_RETRY_S = 0.001;

#define KIND(team) ((team)->kinds[(team)->work.shown.call.kind])

const team_work_t *team_work(const team_t *team)
{
    return &team->work.shown;
}

bool team_is_active(const team_t *team)
{
    return !team->has_failed && !team->is_retired;
}

const task_t *team_next(const team_t *team, const task_t *task)
{
    for (uint32_t id = task ? task->id + 1 : 0; id < team->count; id++)
        if (team->players[id].link)
            return &team->players[id].shown;
    return NULL;
}

void team_trouble(team_t *team, const char *format, ...)
{
    if (team->has_told_trouble)
        return;
    team->has_told_trouble = true;
    char reason[WIRE_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    node_send(team->node, MSG(program_trouble, reason));
}

void work_tend(team_t *team, const player_t *player)
{
    if (team->work.shown.is_open && team->work.shown.alive > 0)
        KIND(team).functions->tend(KIND(team).owner, player ? &player->shown : NULL);
}

void work_report_apart(team_t *team, const player_t *player)
{
    if (team->work.shown.is_open && KIND(team).functions->report_apart)
        KIND(team).functions->report_apart(KIND(team).owner, &player->shown);
}

static void on_timer(void *owner)
{
    team_t *team = owner;
    if (KIND(team).functions->tick && team->work.shown.alive > 0)
        KIND(team).functions->tick(KIND(team).owner);
    else
        work_tend(team, NULL);
}

void team_tend_after(team_t *team, double delay_s)
{
    if (team->work.shown.is_open &&
        (!watch_is_active(team->work.timer) || clock_now_s() + delay_s < team->work.due_s)) {
        team->work.due_s = clock_now_s() + delay_s;
        watch_after(team->work.timer, delay_s);
    }
}

void work_begin(team_t *team, const wire_call_t *call)
{
    team_work_t *work = &team->work.shown;
    *work = (team_work_t){.is_open = true,
                          .number = work->number + 1,
                          .call = *call,
                          .alive = work->alive,
                          .rests = work->rests};
    team->work.timer = watch_timer(node_reactor(team->node), on_timer, team);
    team->work.values = need(calloc(1, wire_reductions_bytes(&call->reductions) + 1));
    team->work.busy_s = 0;
    team_reset_values(team);
    EACH_PLAYER (player, team) {
        player->shown.state = TASK_BUSY;
        player->shown.is_revoked = player->abstains = false;
        player->busy_since_s = clock_now_s();
        need_room(deque_refresh(&player->deque) && deque_reset(&player->deque, &call->reductions));
        player->deque.shared->rest = work->rests;
        player->deque.shared->room_bytes = caps_backlog_bytes(node_step(team->node));
    }
    team->rest.patience_s = INFINITY;
    results_begin(team);
    busy_begin(team);
    KIND(team).functions->begin(KIND(team).owner);
}

void work_close(team_t *team)
{
    if (!team->work.shown.is_open)
        return;
    team->work.shown.is_open = false;
    watch_free(team->work.timer);
    free(team->work.values);
}

bool team_lock(team_t *team, const task_t *task)
{
    bool is_locked = !player_of(team, task)->link;
    for (int tries = 0; !is_locked && tries < LOCK_TRIES; tries++)
        is_locked = !task->deque->shared->lock && deque_try_lock(task->deque);
    if (is_locked)
        need_room(deque_refresh(task->deque));
    else
        team_tend_after(team, LOCK_RETRY_S);
    return is_locked;
}

void team_take_values(team_t *team, const task_t *task)
{
    const wire_reductions_t *reductions = &team->work.shown.call.reductions;
    void *values = deque_values(task->deque, deque_tally(task->deque));
    wire_reductions_add(reductions, team->work.values, values);
    wire_reductions_reset(reductions, values);
}

bytes_t team_values(const team_t *team)
{
    return (bytes_t){team->work.values, wire_reductions_bytes(&team->work.shown.call.reductions)};
}

void team_reset_values(team_t *team)
{
    wire_reductions_reset(&team->work.shown.call.reductions, team->work.values);
}

// A loop's time is measured packet by packet; a pool's packets are too short for that.
static void stop_clock(team_t *team, const player_t *player)
{
    if (player->shown.state != TASK_BUSY)
        return;
    busy_change(team, -1);
    if (team->work.shown.call.kind == WIRE_CALL_POOL && !team->work.shown.is_over)
        team->work.busy_s += clock_now_s() - player->busy_since_s;
}

void team_wake(team_t *team, const task_t *task)
{
    player_t *player = player_of(team, task);
    if (task->state != TASK_BUSY)
        busy_change(team, 1);
    player->shown.state = TASK_BUSY;
    player->busy_since_s = clock_now_s();
    link_send(player->link, MSG(work_wake, team->work.shown.is_over));
}

bool work_wait(team_t *team, player_t *player, wait_reason_t reason)
{
    if (!(team->work.shown.is_open || player->is_late) || player->shown.state != TASK_BUSY)
        return false;
    stop_clock(team, player);
    if (reason == WAIT_AFTER_DROP || reason == WAIT_FOR_END) {
        player->abstains = reason == WAIT_FOR_END;
        results_drop(player);
        player->shown.is_revoked = player->deque.shared->is_revoked = false;
    }
    player->shown.state = reason == WAIT_FOR_ROOM ? TASK_NEEDS_ROOM : TASK_NEEDS_PACKET;
    if (reason == WAIT_FOR_REPORT)
        work_report_apart(team, player);
    if (team->work.shown.is_over || reason == WAIT_FOR_REPORT)
        team_wake(team, &player->shown);
    else
        work_tend(team, player);
    return true;
}

void work_stop(team_t *team)
{
    if (!team->work.shown.is_open || team->work.shown.is_over)
        return;
    EACH_PLAYER (player, team)
        stop_clock(team, player);
    busy_count(team);
    team->work.shown.is_over = true;
    EACH_PLAYER (player, team) {
        player->deque.shared->stop = true;
        if (player->shown.state != TASK_BUSY)
            team_wake(team, &player->shown);
        else
            link_send(player->link, MSG(work_ring));
    }
}

void work_account(team_t *team)
{
    EACH_PLAYER (player, team)
        need_room(deque_refresh(&player->deque));
    uint64_t packets = KIND(team).functions->account(KIND(team).owner);
    EACH_PLAYER (player, team) {
        team_release_results(team, &player->shown, deque_tally(&player->deque)->frames);
        team_take_values(team, &player->shown);
    }
    team_tell_bound(team);
    node_send(team->node,
              MSG(work_tally, packets, team->work.busy_s, team_take_busy_share(team), team_values(team)));
    team->work.busy_s = 0;
    team_reset_values(team);
}

sched_range_t work_inherit(team_t *team, player_t *player)
{
    if (player->shown.state == TASK_BUSY && !player->shown.is_revoked && !team->work.shown.is_over)
        busy_waste(team, player);
    stop_clock(team, player);
    team_lock(team, &player->shown);
    sched_range_t in_hand = KIND(team).functions->inherit(KIND(team).owner, &player->shown);
    team_take_values(team, &player->shown);
    return in_hand;
}

void team_retire(team_t *team)
{
    if (team->work.shown.is_open)
        work_account(team);
    work_close(team);
    team->is_retired = true;
    node_send(team->node, MSG(program_retire));
}
