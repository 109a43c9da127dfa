// SPDX-License-Identifier: GPL-2.0-or-later
// Hands jobs to the slots. libdwm's scheduler says how many go where, and when a straggler is worth a copy.
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "sdwm/run/farm/farm.h"
#include "sdwm/run/farm/line.h"
#include "sdwm/run/run.h"

enum {
    MAIL_BYTES = 256 << 10,
    RETRIES_LOOKED_AT = 64,
};

// A command that was queued ahead would start after the one that halts the run, or on a node that has just
// begun to fail everything.
static bool queues_ahead(const farm_t *farm, const slot_t *slot)
{
    return farm->options->halt.when == HALT_NEVER && slot_node(farm, slot)->streak == 0;
}

static void send_mail(const farm_t *farm, slot_t *slot)
{
    const node_t *node = slot_node(farm, slot);
    if (slot->mail.size > 0)
        line_mail(slot->worker->node, slot->worker - farm->workers - node->first_worker, &slot->mail);
    wire_writer_free(&slot->mail);
}

static void give(farm_t *farm, slot_t *slot, job_t *job, int64_t ticket, double keep_s)
{
    run_t *run = run_need(malloc(sizeof *run));
    *run = (run_t){.job = job, .ticket = ticket};
    job->holders++;
    farm->busy_slots += STAILQ_EMPTY(&slot->runs);
    slot->began_s = STAILQ_EMPTY(&slot->runs) ? clock_now_s() : slot->began_s;
    STAILQ_INSERT_TAIL(&slot->runs, run, queued);
    wire_put_u8(&slot->mail, MAIL_RUN);
    wire_put_u64(&slot->mail, job->text.number);
    wire_put_u32(&slot->mail, slot - farm->slots + 1);
    wire_put_double(&slot->mail, keep_s);
    wire_put_string(&slot->mail, job->text.command);
    if (slot->mail.size >= MAIL_BYTES)
        send_mail(farm, slot);
}

void deal_kill(farm_t *farm, slot_t *slot, const job_t *job)
{
    wire_put_u8(&slot->mail, MAIL_KILL);
    wire_put_u64(&slot->mail, job->text.number);
    send_mail(farm, slot);
}

void deal_tell(farm_t *farm, slot_t *slot, mail_kind_t kind)
{
    wire_put_u8(&slot->mail, kind);
    send_mail(farm, slot);
}

void deal_add_tickets(farm_t *farm, uint64_t count)
{
    sched_extend(farm->sched, (sched_range_t){farm->tickets, farm->tickets + count});
    farm->tickets += count;
}

void deal_ask(farm_t *farm, slot_t *slot)
{
    const run_t *first = STAILQ_FIRST(&slot->runs);
    if (slot_is_open(farm, slot) && (!first || (queues_ahead(farm, slot) && !STAILQ_NEXT(first, queued))))
        sched_ask(farm->sched, slot - farm->slots, !first);
}

static job_t *holder_of(const farm_t *farm, int64_t ticket)
{
    const run_t *run;
    for (uint32_t i = 0; i < farm->slot_count; i++)
        STAILQ_FOREACH(run, &farm->slots[i].runs, queued)
    if (run->ticket == ticket)
        return run->job;
    return NULL;
}

// With --longest-first, a slow slot takes the shortest job rather than one that all would have to wait for.
static bool is_too_slow_for_first(const farm_t *farm, const slot_t *slot)
{
    double cost_s = backlog_first_estimate_s(&farm->backlog), speed = slot_node(farm, slot)->speed;
    if (cost_s / speed <= farm->backlog.estimate_s / farm->power)
        return false;
    const slot_t *fastest = farm->slots;
    while (!fastest->worker)
        fastest++;
    return speed < 0.8 * slot_node(farm, fastest)->speed;
}

static job_t *job_for(farm_t *farm, const slot_t *slot, int64_t ticket)
{
    job_t *job = farm->options->speculate ? holder_of(farm, ticket) : NULL;
    if (!job)
        job = job_pop(&farm->returned);
    if (job)
        return job;
    return backlog_take(&farm->backlog,
                        is_too_slow_for_first(farm, slot) ? backlog_count(&farm->backlog) - 1 : 0);
}

// A lease is sized for items of the mean's length, which the longest are not.
static void take_lease(farm_t *farm, sched_lease_t lease)
{
    slot_t *slot = &farm->slots[lease.node];
    double room_s = sched_lease_s(farm->slot_count) * slot_node(farm, slot)->speed;
    bool is_idle = STAILQ_EMPTY(&slot->runs);
    while (lease.items.lo < lease.items.hi &&
           (is_idle || (queues_ahead(farm, slot) && backlog_first_estimate_s(&farm->backlog) < room_s))) {
        job_t *job = job_for(farm, slot, lease.items.lo);
        room_s -= job->estimate_s;
        give(farm, slot, job, lease.items.lo++, lease.keep_s);
        is_idle = false;
    }
    send_mail(farm, slot);
    if (lease.items.lo < lease.items.hi)
        sched_take_back(farm->sched, lease.node, lease.items);
    else
        deal_ask(farm, slot);
}

void deal_retries_to(farm_t *farm, slot_t *slot)
{
    if (!slot->worker || farm->starts_no_more || !(queues_ahead(farm, slot) || STAILQ_EMPTY(&slot->runs)))
        return;
    job_t *job = STAILQ_FIRST(&farm->retries);
    for (int looked = 1; job && !verdict_allows(farm, job, slot_node(farm, slot)); looked++)
        job = looked < RETRIES_LOOKED_AT || farm->busy_slots == 0 ? STAILQ_NEXT(job, queued) : NULL;
    if (!job || (slot_node(farm, slot)->rests && rest_has_haven_for(farm, job)))
        return;
    STAILQ_REMOVE(&farm->retries, job, job, queued);
    give(farm, slot, job, -1, 3 * sched_lease_s(farm->slot_count));
    send_mail(farm, slot);
}

bool deal_trial(farm_t *farm, slot_t *slot, double share)
{
    size_t count = backlog_count(&farm->backlog);
    if (count == 0)
        return false;
    sched_withdraw(farm->sched);
    give(farm, slot, backlog_take(&farm->backlog, share * count), -1, INFINITY);
    send_mail(farm, slot);
    return true;
}

static void deal_retries_to_idle(farm_t *farm)
{
    for (uint32_t i = 0;
         i < farm->slot_count && farm->busy_slots < farm->filled_slots && !STAILQ_EMPTY(&farm->retries); i++)
        if (STAILQ_EMPTY(&farm->slots[i].runs))
            deal_retries_to(farm, &farm->slots[i]);
}

double deal_all(farm_t *farm)
{
    if (farm->starts_no_more)
        return INFINITY;
    if (farm->retries_have_news || farm->busy_slots == 0)
        deal_retries_to_idle(farm);
    farm->retries_have_news = false;
    for (sched_lease_t lease; sched_next_lease(farm->sched, clock_now_s(), &lease);)
        take_lease(farm, lease);
    run_need(sched_failed(farm->sched) ? NULL : farm);
    return sched_wake_s(farm->sched);
}

bool deal_has_waiting(const farm_t *farm)
{
    return backlog_count(&farm->backlog) > 0 || !STAILQ_EMPTY(&farm->returned) ||
           !STAILQ_EMPTY(&farm->retries);
}
