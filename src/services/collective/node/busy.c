// SPDX-License-Identifier: GPL-2.0-or-later
// The broker already hears when a task starts to wait and when it goes on, so a packet costs nothing here.
#include "common/clock.h"
#include "sched/period.h"
#include "services/collective/node/state.h"
#include "wire/strip.h"

void busy_begin(team_t *team)
{
    team->busy.tasks = team->work.shown.alive;
    team->busy.began_s = team->busy.counted_s = clock_now_s();
    team->busy.span_s = team->busy.task_s = 0;
}

void busy_count(team_t *team)
{
    double passed_s = team->work.shown.is_over ? 0 : clock_now_s() - team->busy.counted_s;
    team->busy.counted_s += passed_s;
    team->busy.span_s += passed_s;
    team->busy.task_s += passed_s * team->busy.tasks;
}

uint8_t team_take_busy_share(team_t *team)
{
    busy_count(team);
    double share = team->busy.task_s > 0 ? team->busy.task_s / team->busy.span_s / team->count : 0;
    team->busy.span_s = team->busy.task_s = 0;
    return share < 1 ? share * UINT8_MAX + 0.5 : UINT8_MAX;
}

void busy_tell(team_t *team)
{
    if (team->work.shown.is_open)
        node_send(team->node, MSG(work_busy, team_take_busy_share(team)));
}

// A loop's share goes with each report of its progress. A pool has no such message, so it sends its own: no
// more often than a loop would, nor than the timeline can show.
void busy_change(team_t *team, int tasks)
{
    const team_work_t *work = &team->work.shown;
    if (!work->is_open || work->is_over)
        return;
    busy_count(team);
    double period_s = fmax(sched_lease_s(node_step(team->node)->nodes),
                           (team->busy.counted_s - team->busy.began_s) / WIRE_STRIP_BINS);
    if (work->call.kind == WIRE_CALL_POOL && team->busy.span_s >= period_s)
        busy_tell(team);
    team->busy.tasks += tasks;
}

void busy_waste(team_t *team, const player_t *player)
{
    const deque_shared_t *shared = player->deque.shared;
    // The task has not yet begun a packet of this work.
    if (!shared->seeded)
        return;
    busy_tell(team);
    node_send(team->node, MSG(work_waste, clock_now_s() - fmax(shared->began_s, player->busy_since_s)));
}
