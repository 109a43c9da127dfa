// SPDX-License-Identifier: GPL-2.0-or-later
// What comes back from the workers: output, ends, and jobs that they have not run.
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "sdwm/run/farm/farm.h"
#include "sdwm/run/ledger/output.h"
#include "sdwm/run/run.h"

// A command that kills its worker must not use them all up.
enum {
    MAX_DEATHS = 3
};
// While a whole step is being killed, any job may pass through several dying workers. So the blame waits this
// long.
static const double QUIET_S = 5;

static run_t take_run(farm_t *farm, slot_t *slot, run_t *held)
{
    run_t run = *held;
    slot->began_s = held == STAILQ_FIRST(&slot->runs) ? run_now_s() : slot->began_s;
    STAILQ_REMOVE(&slot->runs, held, run, queued);
    free(held);
    slot->is_evicted &= !STAILQ_EMPTY(&slot->runs);
    farm->busy_slots -= STAILQ_EMPTY(&slot->runs);
    run.job->holders--;
    return run;
}

// For a run that decides nothing.
static void forget(farm_t *farm, slot_t *slot, run_t *held)
{
    if (held == STAILQ_FIRST(&slot->runs))
        output_discard(&farm->ledger.spool, &slot->printed);
    run_t run = take_run(farm, slot, held);
    if (run.ticket >= 0)
        sched_take_back(farm->sched, slot - farm->slots, (sched_range_t){run.ticket, run.ticket + 1});
    if (run.job->holders > 0)
        return;
    if (run.job->is_settled)
        job_free(run.job);
    else if (run.ticket >= 0)
        STAILQ_INSERT_TAIL(&farm->returned, run.job, queued);
    else
        STAILQ_INSERT_TAIL(&farm->retries, run.job, queued);
}

// For one that is the job's latest.
static job_t *count(farm_t *farm, slot_t *slot, ending_t ending)
{
    run_t run = take_run(farm, slot, STAILQ_FIRST(&slot->runs));
    sched_ranges_t done = {.each = &(sched_range_t){run.ticket, run.ticket + 1}, .count = 1, .items = 1};
    if (run.ticket >= 0)
        sched_commit(farm->sched, slot - farm->slots, &done, ending.run_s, run_now_s());
    run.job->ending = ending;
    run.job->host = slot_node(farm, slot)->name;
    run.job->printed = slot->printed;
    slot->printed = (printed_t){0};
    return run.job;
}

static void kill_copies(farm_t *farm, const job_t *job)
{
    const run_t *run;
    for (uint32_t i = 0; i < farm->slot_count && job->holders > 0; i++)
        STAILQ_FOREACH(run, &farm->slots[i].runs, queued)
    if (run->job == job)
        deal_kill(farm, &farm->slots[i], job);
}

static void take_end(farm_t *farm, slot_t *slot, ending_t ending)
{
    run_t *run = STAILQ_FIRST(&slot->runs);
    node_t *node = slot_node(farm, slot);
    node->busy_s += ending.run_s;
    farm_count_time(farm, node, &node->busy, ending.run_s);
    // While another copy runs, a failure is not the last word.
    if (run->job->is_settled || (run->job->holders > 1 && (ending.exit_status || ending.signal))) {
        farm_count_time(farm, node, &node->wasted, ending.run_s);
        forget(farm, slot, run);
    } else {
        job_t *job = count(farm, slot, ending);
        kill_copies(farm, job);
        verdict_judge(farm, job, node);
    }
    if (!STAILQ_EMPTY(&farm->retries))
        deal_retries_to(farm, slot);
    deal_ask(farm, slot);
}

void replies_count_waste(farm_t *farm, const slot_t *slot)
{
    node_t *node = slot_node(farm, slot);
    farm_count_time(farm, node, &node->busy, run_now_s() - slot->began_s);
    farm_count_time(farm, node, &node->wasted, run_now_s() - slot->began_s);
}

static void take_back(farm_t *farm, slot_t *slot, uint64_t number)
{
    run_t *run = STAILQ_FIRST(&slot->runs);
    while (run && run->job->text.number != number)
        run = STAILQ_NEXT(run, queued);
    if (run && run == STAILQ_FIRST(&slot->runs) && (slot->is_evicted || run->job->is_settled))
        replies_count_waste(farm, slot);
    if (run)
        forget(farm, slot, run);
    if (STAILQ_EMPTY(&slot->runs))
        deal_ask(farm, slot);
    farm->retries_have_news = true;
}

static void take_output(farm_t *farm, slot_t *slot, wire_reader_t *mail)
{
    int stream = wire_get_u8(mail) == STREAM_OUT ? STREAM_OUT : STREAM_ERR;
    size_t size;
    const void *data = wire_get_bytes(mail, &size);
    spool_append(&farm->ledger.spool, &slot->printed.extents[stream], data, size);
}

// A worker that has been set aside may still write.
void replies_take(farm_t *farm, uint32_t node, uint32_t task, wire_reader_t *mail)
{
    const worker_t *worker = &farm->workers[farm->nodes[node].first_worker + task];
    while (mail->left > 0 && worker->slot) {
        mail_kind_t kind = wire_get_u8(mail);
        if (mail->failed || STAILQ_EMPTY(&worker->slot->runs))
            run_die("a worker on %s sent an invalid message", farm->nodes[node].name);
        if (kind == MAIL_OUTPUT)
            take_output(farm, worker->slot, mail);
        else if (kind == MAIL_ENDED)
            take_end(farm, worker->slot, mail_get_ending(mail));
        else
            take_back(farm, worker->slot, wire_get_u64(mail));
    }
}

void replies_recall(farm_t *farm, slot_t *slot, bool died)
{
    job_t *job = STAILQ_EMPTY(&slot->runs) ? NULL : STAILQ_FIRST(&slot->runs)->job;
    if (job)
        replies_count_waste(farm, slot);
    if (died && job && !job->is_settled && ++job->deaths >= MAX_DEATHS && job->holders == 1) {
        count(farm, slot, (ending_t){.started_s = time(NULL), .signal = SIGKILL});
        STAILQ_INSERT_TAIL(&farm->killers, job, queued);
    }
    farm->died_s = run_now_s();
    while (!STAILQ_EMPTY(&slot->runs))
        forget(farm, slot, STAILQ_FIRST(&slot->runs));
}

double replies_settle_killers(farm_t *farm)
{
    if (STAILQ_EMPTY(&farm->killers) || run_now_s() < farm->died_s + QUIET_S)
        return STAILQ_EMPTY(&farm->killers) ? INFINITY : farm->died_s + QUIET_S;
    for (job_t *job; (job = job_pop(&farm->killers));) {
        run_say("%u workers died while they ran command %" PRIu64 ", so it counts as failed", job->deaths,
                job->text.number);
        verdict_end_probe(farm, job->suspect, true);
        verdict_settle(farm, job, NULL);
    }
    return INFINITY;
}
