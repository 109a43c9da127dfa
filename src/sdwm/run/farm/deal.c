// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/deal.h"

#include "common/clock.h"
#include "sched/period.h"

// While other runs have the slots of the other nodes, a retry waits this long for one of them.
static const double ELSEWHERE_S = 2, LOOK_S = 0.25;

enum {
    RETRIES_LOOKED_AT = 64
};

static bool is_new_to(const crew_t *crew, const job_t *job, const host_t *host)
{
    return !host->barriers && !job_has_failed_on(job, host - crew->hosts);
}

// A retry goes to a node where it has not failed, if there is any.
static bool suits(const crew_t *crew, const job_t *job, const host_t *host)
{
    if (host->barriers || is_new_to(crew, job, host))
        return !host->barriers;
    bool may_get_more = crew->granted < crew->most_busy && clock_now_s() < job->free_s + ELSEWHERE_S;
    for (const host_t *other = crew->hosts; other < crew->hosts + crew->host_count; other++)
        if ((may_get_more ? other->alive : other->granted) > 0 && is_new_to(crew, job, other))
            return false;
    return true;
}

void deal_retry_to(crew_t *crew, waiting_t *waiting, slot_t *slot)
{
    job_t *job = crew_has_room(crew, slot) ? STAILQ_FIRST(&waiting->retries) : NULL;
    for (int looked = 1; job && !suits(crew, job, slot->host); looked++)
        job = looked < RETRIES_LOOKED_AT || crew->busy == 0 ? STAILQ_NEXT(job, queued) : NULL;
    if (!job)
        return;
    STAILQ_REMOVE(&waiting->retries, job, job, queued);
    crew_give(crew, slot, job, 3 * sched_lease_s(crew->slot_count));
    crew_flush(crew, slot);
}

static void deal_retries_to_idle(crew_t *crew, waiting_t *waiting)
{
    const job_list_t *retries = &waiting->retries;
    for (uint32_t word = 0; !STAILQ_EMPTY(retries) && word < slots_words(&crew->layout); word++)
        for (uint64_t bits = crew->idle[word]; bits && !STAILQ_EMPTY(retries); bits &= bits - 1)
            deal_retry_to(crew, waiting, &crew->slots[slots_first(word, bits)]);
}

// With --longest-first, a slow slot takes the shortest command rather than one that all would have to wait
// for.
static bool is_too_slow_for_first(const crew_t *crew, const backlog_t *backlog, const slot_t *slot)
{
    double speed = slot->host->speed;
    if (backlog_first_estimate_s(backlog) / speed <= backlog->estimate_s / crew->power)
        return false;
    const slot_t *fastest = crew->slots;
    while (!fastest->is_granted)
        fastest++;
    return speed < 0.8 * fastest->host->speed;
}

// A move is sized for commands of the mean's length, which the longest are not.
static void deal_waiting(crew_t *crew, waiting_t *waiting, dealer_move_t move)
{
    slot_t *slot = &crew->slots[move.slot];
    double room_s = sched_lease_s(crew->slot_count) * slot->host->speed;
    for (; move.count > 0 && crew_has_room(crew, slot) &&
           (STAILQ_EMPTY(&slot->attempts) || backlog_first_estimate_s(waiting->backlog) < room_s);
         move.count--) {
        job_t *job = waiting_take(waiting, is_too_slow_for_first(crew, waiting->backlog, slot));
        room_s -= job->estimate_s;
        crew_give(crew, slot, job, move.keep_s);
    }
    crew_flush(crew, slot);
    if (move.count == 0)
        crew_ask(crew, slot);
}

static void deal_copy(crew_t *crew, dealer_move_t move)
{
    slot_t *slot = &crew->slots[move.slot];
    crew_give(crew, slot, slot_running(&crew->slots[move.original]), move.keep_s);
    crew_flush(crew, slot);
}

double deal_all(crew_t *crew, waiting_t *waiting)
{
    // A grant may come or go at any time, but a retry's patience ends by the clock alone.
    bool may_get_more = crew->granted < crew->most_busy && crew->granted < crew->alive;
    if (crew->has_news || crew->busy == 0 || may_get_more)
        deal_retries_to_idle(crew, waiting);
    for (dealer_move_t move;
         !crew_is_pausing(crew) && dealer_next(crew->dealer, waiting_count(waiting), clock_now_s(), &move);) {
        if (move.count > 0)
            deal_waiting(crew, waiting, move);
        else
            deal_copy(crew, move);
    }
    crew->has_news = crew_is_pausing(crew);
    if (crew->has_news)
        return crew->next_start_s;
    bool awaits_node = may_get_more && !STAILQ_EMPTY(&waiting->retries);
    return fmin(dealer_wake_s(crew->dealer), awaits_node ? clock_now_s() + LOOK_S : INFINITY);
}
