// SPDX-License-Identifier: GPL-2.0-or-later
// A shared node rests if the root says so. A task that has already begun a packet then runs very slowly. If
// the work is repeatable, another node does that packet, and the work can end without the task.
#include <math.h>

#include "common/clock.h"
#include "sched/rules.h"
#include "services/collective/node/state.h"

static bool revoke_packet(team_t *team, player_t *player)
{
    const task_t *task = &player->shown;
    if (!team_lock(team, task))
        return false;
    // What it has committed must all be here, and passed on, before the rest is forgotten.
    wire_call_kind_t kind = team->work.shown.call.kind;
    uint64_t frames = deque_tally(task->deque)->frames;
    bool is_revoked =
        frames <= task->frames && team->kinds[kind].functions->revoke(team->kinds[kind].owner, task);
    deque_unlock(task->deque);
    if (!is_revoked)
        return false;
    team_release_results(team, task, frames);
    busy_waste(team, player);
    return player->shown.is_revoked = true;
}

// Once the work is over, what was done of the packet is worth nothing.
static bool is_stuck(const team_t *team, const player_t *player)
{
    double began_s = player->deque.shared->began_s, rest_s = team->rest.since_s;
    return team->work.shown.is_over ? rules_is_stuck(fmax(began_s, rest_s), rest_s, 0, clock_now_s())
                                    : rules_is_stuck(began_s, rest_s, team->rest.patience_s, clock_now_s());
}

static void free_stuck_packets(void *owner)
{
    team_t *team = owner;
    const team_work_t *work = &team->work.shown;
    if (!work->rests || !wire_owner_needs_node(lookout_state(team->lookout)) || !work->is_open ||
        !(work->call.flags & WIRE_REPEATABLE))
        return;
    bool any = false;
    EACH_PLAYER (player, team)
        if (player->shown.state == TASK_BUSY && !player->shown.is_revoked && !player->shown.is_entered &&
            is_stuck(team, player))
            any |= revoke_packet(team, player);
    if (!any)
        return;
    work_tend(team, NULL);
    calls_forward(team);
}

// Such a task may turn out to have left the work for good, so its node must go on resting.
static bool has_revoked_task(const void *owner)
{
    const team_t *team = owner;
    EACH_PLAYER (player, team)
        if (team->work.shown.is_open && !team->work.shown.is_over &&
            (player->shown.is_revoked || player->abstains))
            return true;
    return false;
}

void rest_begin(team_t *team)
{
    static const lookout_listener_t listener = {has_revoked_task, free_stuck_packets};
    lookout_listen(team->lookout, &listener, team);
}

static bool take_rest(void *owner, sender_t sender, const void *rest)
{
    team_t *team = owner;
    team->work.shown.rests = ((const work_rest_t *)rest)->is_on;
    team->work.shown.rest_changes++;
    team->rest.since_s = clock_now_s();
    team->rest.patience_s = INFINITY;
    if (team->work.shown.is_open)
        EACH_PLAYER (player, team)
            player->deque.shared->rest = team->work.shown.rests;
    team_tend_after(team, 0);
    return true;
}

static bool take_recall(void *owner, sender_t sender, const void *recall)
{
    team_t *team = owner;
    team->rest.patience_s = ((const work_recall_t *)recall)->patience_s;
    free_stuck_packets(team);
    return true;
}

const route_t REST_FROM_ROOT[] = {{&work_rest_type, take_rest}, {&work_recall_type, take_recall}, {0}};
