// SPDX-License-Identifier: GPL-2.0-or-later
// The tasks' collective calls, which go to the root as one.
#include "services/collective/node/state.h"

// Whether the work can end without the task, which is stuck behind the node's owner.
static bool is_excused(const team_t *team, const player_t *player)
{
    const team_work_t *work = &team->work.shown;
    return work->is_open && work->is_over && player->shown.is_revoked &&
           !(player->shown.rank == 0 && work->call.marks & WIRE_GATHERS);
}

void calls_forward(team_t *team)
{
    wire_call_t *call = &team->calls.next;
    uint32_t excused = 0, alive = team->work.shown.alive;
    if (node_launch(team->node)->is_shared)
        EACH_PLAYER (player, team)
            excused += is_excused(team, player);
    if (team->calls.is_forwarded || alive == 0 || team->calls.entered + excused < alive)
        return;
    team->calls.is_forwarded = true;
    if (team->calls.entered == 0)
        *call = (wire_call_t){.kind = WIRE_CALL_END};
    if (excused)
        call->marks |= WIRE_LATE;
    call->leader = UINT32_MAX;
    EACH_PLAYER (player, team) {
        player->is_late = !player->shown.is_entered;
        if (player->shown.is_entered && player->shown.rank < call->leader)
            call->leader = player->shown.rank;
    }
    if (team->work.shown.is_open)
        work_account(team);
    node_send(team->node, (message_t){&program_enter_type, call});
}

bool calls_enter(team_t *team, player_t *player, const wire_call_t *call)
{
    bool has_missed_end = player->is_late && !team->work.shown.is_open;
    player->is_late = false;
    if (has_missed_end) {
        if (team->calls.release)
            link_send_parcel(player->link, team->calls.release);
        return call->kind == WIRE_CALL_END;
    }
    if (player->shown.is_entered || team->work.shown.is_open != (call->kind == WIRE_CALL_END))
        return false;
    player->shown.is_entered = true;
    char reason[WIRE_TEXT_BYTES];
    if (team->calls.entered++ == 0) {
        team->calls.next = *call;
    } else if (!wire_call_merge(&team->calls.next, call, reason, sizeof reason)) {
        team_trouble(team, "%s", reason);
        return true;
    }
    if (call->marks & WIRE_CANCELS) {
        work_report_apart(team, player);
        node_send(team->node, MSG(work_cancel));
        work_stop(team);
    }
    calls_forward(team);
    return true;
}

bool calls_release(team_t *team, const program_release_t *release)
{
    if (!team->calls.is_forwarded)
        return false;
    wire_call_kind_t kind = team->calls.next.kind;
    team->calls.is_forwarded = false;
    team->calls.entered = 0;
    team->is_open = team->is_started = kind != WIRE_CALL_FINALIZE;

    // The tasks are asleep until the release, so their deques can be set up with no lock.
    if (wire_call_begins_work(kind))
        work_begin(team, &team->calls.next);
    else if (kind == WIRE_CALL_END)
        work_close(team);
    parcel_t *parcel = parcel_of_message((message_t){&program_release_type, release});
    EACH_PLAYER (player, team) {
        if (player->shown.is_entered)
            link_send_parcel(player->link, parcel);
        player->shown.is_entered = false;
        if (kind != WIRE_CALL_FINALIZE)
            continue;
        player->link = NULL;
        deque_close(&player->deque);
        node_detach_task(team->node, player->shown.id);
    }
    parcel_drop(team->calls.release);
    team->calls.release = release->marks & WIRE_LATE ? parcel_hold(parcel) : NULL;
    parcel_drop(parcel);
    return true;
}
