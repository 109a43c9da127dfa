// SPDX-License-Identifier: GPL-2.0-or-later
// Results and bounds. Those of a repeatable packet wait here until the task's deque shows it committed.
#include <math.h>

#include "overlay/caps.h"
#include "services/collective/node/state.h"

void results_begin(team_t *team)
{
    team->results.bound = team->results.told_bound = INFINITY;
    EACH_PLAYER (player, team) {
        player->passed_frames = 0;
        results_drop(player);
    }
}

// Out of credit, the node stops listening to its tasks, and they soon block.
void results_add_credit(team_t *team, int64_t bytes)
{
    bool was_paused = team->results.credit_bytes <= 0;
    team->results.credit_bytes += bytes;
    if (was_paused != (team->results.credit_bytes <= 0))
        EACH_PLAYER (player, team)
            link_pause(player->link, !was_paused);
}

static void lower_bound(team_t *team, double bound)
{
    if (!team->work.shown.is_open || !(bound < team->results.bound))
        return;
    team->results.bound = bound;
    EACH_PLAYER (player, team)
        player->deque.shared->bound = bound;
}

void team_tell_bound(team_t *team)
{
    if (!(team->results.bound < team->results.told_bound))
        return;
    team->results.told_bound = team->results.bound;
    node_send(team->node, MSG(work_bound, team->results.bound));
}

static bool is_staged(const team_t *team)
{
    const wire_call_t *call = &team->work.shown.call;
    return call->kind == WIRE_CALL_LOOP && call->flags & WIRE_REPEATABLE;
}

static bool pass_result(void *owner, sender_t sender, const void *fields)
{
    team_t *team = owner;
    const work_result_t *result = fields;
    node_send(team->node, MSG(work_result, result->rank, is_staged(team), result->data));
    results_add_credit(team, -(int64_t)work_result_bytes(result));
    return true;
}

static bool pass_bound(void *team, sender_t sender, const void *bound)
{
    lower_bound(team, ((const work_bound_t *)bound)->bound);
    if (!is_staged(team))
        team_tell_bound(team);
    return true;
}

static const route_t PASSES[] = {{&work_result_type, pass_result}, {&work_bound_type, pass_bound}, {0}};

static bool take_from_task(team_t *team, sender_t sender, const route_t *pass, const void *fields)
{
    player_t *player = &team->players[sender.id];
    if (team->has_failed)
        return true;
    if (!player->link || !(team->work.shown.is_open || player->is_late))
        return false;
    player->shown.frames++;
    if (!(team->work.shown.call.flags & WIRE_REPEATABLE))
        return pass->take(team, sender, fields);
    buffer_push(player->held, (message_t){pass->type, fields});
    return true;
}

static bool take_result(void *team, sender_t sender, const void *result)
{
    return take_from_task(team, sender, &PASSES[0], result);
}

static bool take_bound(void *team, sender_t sender, const void *bound)
{
    return take_from_task(team, sender, &PASSES[1], bound);
}

bool team_holds_results(const team_t *team, const task_t *task)
{
    return evbuffer_get_length(player_of(team, task)->held) > 0;
}

bool team_release_results(team_t *team, const task_t *task, uint64_t frames)
{
    player_t *player = player_of(team, task);
    uint64_t before = player->passed_frames;
    for (frame_t frame; player->passed_frames < frames && buffer_peek(player->held, &frame);
         player->passed_frames++) {
        route_deliver(route_find(PASSES, &frame), team, (sender_t){.id = task->id}, &frame);
        buffer_pop(player->held);
    }
    return player->passed_frames > before;
}

void results_drop(player_t *player)
{
    evbuffer_drain(player->held, SIZE_MAX);
    player->shown.frames = player->passed_frames;
}

// Rank 0 is the first task of its node.
void results_confirm(team_t *team)
{
    player_t *gatherer = team->players;
    if (gatherer->link && team->results.delivered_bytes)
        gatherer->deque.shared->mail = true;
    if (team->results.delivered_bytes < caps_link_bytes(node_step(team->node)) ||
        link_backlog_bytes(gatherer->link) > 0)
        return;
    node_send(team->node, MSG(work_taken, team->results.delivered_bytes));
    team->results.delivered_bytes = 0;
}

static bool deliver_result(void *owner, sender_t sender, const void *result)
{
    team_t *team = owner;
    if (team->has_failed)
        return true;
    link_send(team->players->link, (message_t){&work_result_type, result});
    team->results.delivered_bytes += work_result_bytes(result);
    results_confirm(team);
    return true;
}

static bool deliver_bound(void *owner, sender_t sender, const void *fields)
{
    team_t *team = owner;
    double bound = ((const work_bound_t *)fields)->bound;
    team->results.told_bound = fmin(team->results.told_bound, bound);
    lower_bound(team, bound);
    return true;
}

static bool take_credit(void *team, sender_t sender, const void *fields)
{
    uint64_t bytes = ((const work_credit_t *)fields)->bytes;
    if (bytes > UINT32_MAX * 256ULL)
        return false;
    results_add_credit(team, bytes);
    return true;
}

const route_t RESULTS_FROM_TASKS[] = {{&work_result_type, take_result}, {&work_bound_type, take_bound}, {0}};
const route_t RESULTS_FROM_ROOT[] = {{&work_result_type, deliver_result},
                                     {&work_bound_type, deliver_bound},
                                     {&work_credit_type, take_credit},
                                     {0}};
