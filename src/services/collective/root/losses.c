// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/collective/root/losses.h"

#include <inttypes.h>
#include <sys/param.h>

#include "overlay/need.h"
#include "report/report.h"

enum {
    MAX_KILLS = 3
};

static void note_first(losses_t *losses, const char *loss)
{
    if (!*losses->first)
        snprintf(losses->first, sizeof losses->first, "%s", loss);
}

bool losses_have_rank(const losses_t *losses, int64_t rank)
{
    return rank < INT64_MAX && sched_ranges_hold(&losses->ranks, (sched_range_t){rank, rank + 1});
}

void losses_note_task(losses_t *losses, uint32_t rank, const char *loss)
{
    losses->tasks++;
    losses->has_rank_0 |= rank == 0;
    if (!losses_have_rank(losses, rank))
        sched_ranges_add(&losses->ranks, (sched_range_t){rank, rank + 1LL});
    need_room(!losses->ranks.failed);
    note_first(losses, loss);
}

void losses_note_node(losses_t *losses, bool has_rank_0, const char *loss)
{
    losses->nodes++;
    losses->has_rank_0 |= has_rank_0;
    note_first(losses, loss);
}

const char *losses_judge_work(const losses_t *losses, const wire_call_t *work)
{
    if (!(work->flags & WIRE_REPEATABLE))
        return "the work is not DWM_REPEATABLE";
    if (losses->has_rank_0 && work->marks & WIRE_GATHERS)
        return "rank 0 was to gather the results";
    return NULL;
}

const char *losses_judge_call(const losses_t *losses, const wire_call_t *call, losses_context_t context)
{
    if (!*losses->first)
        return NULL;
    switch (call->kind) {
    case WIRE_CALL_LOOP:
        return losses_judge_work(losses, call);
    case WIRE_CALL_POOL:
        return "a later pool would lack some of its seeds (its first packets)";
    case WIRE_CALL_BCAST:
        return context.source_is_lost || losses_have_rank(losses, call->second)
                   ? "a broadcast was to come from a lost rank"
                   : NULL;
    case WIRE_CALL_INIT:
        return "a later program needs every task";
    case WIRE_CALL_FINALIZE:
        if (!(context.last_flags & WIRE_REPEATABLE))
            return "no DWM_REPEATABLE work made up for it";
        return context.leader_is_lost ? "the leader, lost after the work, may not have written the answer"
                                      : NULL;
    default:
        return NULL;
    }
}

bool losses_find_killer(losses_t *losses, sched_range_t items, uint32_t ranks, char verdict[WIRE_TEXT_BYTES])
{
    losses->fatal = need(reallocarray(losses->fatal, losses->fatal_count + 1, sizeof items));
    losses->fatal[losses->fatal_count++] = items;
    size_t kills = 0;
    for (const sched_range_t *other = losses->fatal; other < losses->fatal + losses->fatal_count; other++) {
        if (other->lo >= items.hi || other->hi <= items.lo)
            continue;
        items = (sched_range_t){MAX(other->lo, items.lo), MIN(other->hi, items.hi)};
        kills++;
    }
    if (kills < MAX_KILLS && (kills < 2 || losses->tasks < ranks))
        return false;
    if (items.hi - 1 == items.lo)
        snprintf(verdict, WIRE_TEXT_BYTES, "%zu tasks died in the packet with item %" PRId64, kills,
                 items.lo);
    else
        snprintf(verdict, WIRE_TEXT_BYTES, "%zu tasks died in the packet with items %" PRId64 " to %" PRId64,
                 kills, items.lo, items.hi - 1);
    return true;
}

const char *losses_describe(const losses_t *losses, char *text, size_t size)
{
    if (!*losses->first)
        return NULL;
    report_describe_recovery(losses->first, losses->tasks + losses->nodes, true, text, size);
    return text;
}
