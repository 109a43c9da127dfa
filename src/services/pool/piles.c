// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/pool/piles.h"

#include "overlay/need.h"

// A task that is about to be woken keeps one.
static uint32_t surplus_of(const piles_t *piles, const task_t *task)
{
    uint32_t count = task->deque->shared->count;
    return count - (count > 0 && task->state == TASK_NEEDS_PACKET && !team_work(piles->team)->rests);
}

bool piles_steal(piles_t *piles, wire_writer_t *list)
{
    const task_t *richest = NULL;
    EACH_TASK (task, piles->team)
        if (!richest || surplus_of(piles, task) > surplus_of(piles, richest))
            richest = task;
    if (!richest || surplus_of(piles, richest) == 0 || !team_lock(piles->team, richest))
        return false;
    uint32_t surplus = surplus_of(piles, richest);
    uint32_t stolen = deque_steal(richest->deque, team_work(piles->team)->rests ? surplus : (surplus + 1) / 2,
                                  PILES_STEAL_BYTES, list);
    deque_unlock(richest->deque);
    need_room(!list->failed);
    return stolen > 0;
}

static void give_spare(piles_t *piles, const task_t *task)
{
    if (piles->spare.size == 0 || !team_lock(piles->team, task))
        return;
    need_room(!piles->spare.failed && deque_add(task->deque, piles->spare.data, piles->spare.size));
    deque_unlock(task->deque);
    wire_writer_free(&piles->spare);
}

bool piles_feed_tasks(piles_t *piles)
{
    const task_t *poorest = NULL;
    EACH_TASK (task, piles->team)
        if (!poorest || task_is_idle(task) || task->deque->shared->count < poorest->deque->shared->count)
            poorest = task;
    if (poorest)
        give_spare(piles, poorest);
    if (team_work(piles->team)->rests)
        return false;
    EACH_TASK (task, piles->team) {
        if (task_is_idle(task) && piles_steal(piles, &piles->spare))
            give_spare(piles, task);
        if (task_is_idle(task))
            return true;
    }
    return false;
}

sched_state_t piles_wake_tasks(piles_t *piles)
{
    bool is_busy = piles->spare.size > 0, is_stalled = false;
    EACH_TASK (task, piles->team) {
        const deque_shared_t *shared = task->deque->shared;
        if (task->state == TASK_NEEDS_PACKET
                ? shared->count > 0 && !team_work(piles->team)->rests
                : task->state == TASK_NEEDS_ROOM && shared->bytes <= shared->room_bytes / 2)
            team_wake(piles->team, task);
        // A node that is idle and does not rest is given packets, which such a task could only hand back.
        bool is_excused = task->is_revoked && team_work(piles->team)->rests;
        is_busy |= task->state == TASK_BUSY ? !is_excused || shared->count > 0
                                            : task->state == TASK_NEEDS_PACKET && shared->count > 0;
        is_stalled |= task->state == TASK_NEEDS_ROOM;
    }
    return is_busy ? SCHED_BUSY : is_stalled ? SCHED_STALLED : SCHED_IDLE;
}

// A task that put a packet just before the sign went up has not rung, so look once more.
void piles_show_hunger(piles_t *piles, bool is_hungry)
{
    EACH_TASK (task, piles->team) {
        if (task->deque->shared->hungry != is_hungry)
            task->deque->shared->hungry = is_hungry;
        if (is_hungry && surplus_of(piles, task) > 0)
            team_tend_after(piles->team, 0.001);
    }
    if (is_hungry)
        team_tend_after(piles->team, 0.1);
}

bool piles_inherit(piles_t *piles, const task_t *task, deque_packet_t *fatal)
{
    wire_writer_t *spare = &piles->spare;
    size_t start = spare->size;
    bool had_one = deque_salvage(task->deque, spare);
    need_room(!spare->failed);
    return had_one &&
           deque_list_get(&(wire_reader_t){spare->data + start, spare->size - start, false}, fatal);
}
