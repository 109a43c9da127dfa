// SPDX-License-Identifier: GPL-2.0-or-later
// What comes back from the workers: output, ends, and jobs that they have not run.
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "common/clock.h"
#include "sdwm/run/farm/farm.h"
#include "sdwm/run/ledger/output.h"
#include "sdwm/run/run.h"

// A command that kills its worker must not use them all up.
enum {
    MAX_DEATHS = 3
};

static run_t take_run(farm_t *farm, slot_t *slot, run_t *held)
{
    run_t run = *held;
    slot->began_s = held == STAILQ_FIRST(&slot->runs) ? clock_now_s() : slot->began_s;
    STAILQ_REMOVE(&slot->runs, held, run, queued);
    free(held);
    slot->is_evicted &= !STAILQ_EMPTY(&slot->runs);
    farm->busy_slots -= STAILQ_EMPTY(&slot->runs);
    run.job->holders--;
    return run;
}

// For a run that decides nothing. With a `hold_s`, the job waits that long before it runs again.
static void forget(farm_t *farm, slot_t *slot, run_t *held, double hold_s)
{
    if (held == STAILQ_FIRST(&slot->runs))
        output_discard(&farm->ledger.spool, &slot->printed);
    run_t run = take_run(farm, slot, held);
    if (run.ticket >= 0)
        sched_take_back(farm->sched, slot - farm->slots, (sched_range_t){run.ticket, run.ticket + 1});
    if (run.job->holders > 0)
        return;
    if (run.job->is_settled) {
        job_free(run.job);
    } else if (hold_s > 0) {
        if (run.ticket >= 0)
            sched_withdraw(farm->sched);
        held_add(farm, run.job, hold_s);
    } else {
        STAILQ_INSERT_TAIL(run.ticket >= 0 ? &farm->returned : &farm->retries, run.job, queued);
    }
}

static void keep_output(farm_t *farm, slot_t *slot, job_t *job)
{
    output_discard(&farm->ledger.spool, &job->printed);
    job->host = slot_node(farm, slot)->name;
    job->printed = slot->printed;
    slot->printed = (printed_t){0};
}

// For one that is the job's latest.
static job_t *count(farm_t *farm, slot_t *slot, ending_t ending)
{
    run_t run = take_run(farm, slot, STAILQ_FIRST(&slot->runs));
    sched_ranges_t done = {.each = &(sched_range_t){run.ticket, run.ticket + 1}, .count = 1, .items = 1};
    if (run.ticket >= 0)
        sched_commit(farm->sched, slot - farm->slots, &done, ending.run_s, clock_now_s());
    run.job->ending = ending;
    keep_output(farm, slot, run.job);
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
    if (run->job->is_settled ||
        (run->job->holders > 1 && (ending.exit_status || ending.signal || ending.cut_by))) {
        farm_count_time(farm, node, &node->wasted, ending.run_s);
        forget(farm, slot, run, 0);
    } else {
        job_t *job = count(farm, slot, ending);
        kill_copies(farm, job);
        suspects_note(farm, slot, job);
        verdict_judge(farm, job, node);
    }
    if (!STAILQ_EMPTY(&farm->retries))
        deal_retries_to(farm, slot);
    deal_ask(farm, slot);
}

void replies_count_waste(farm_t *farm, const slot_t *slot)
{
    node_t *node = slot_node(farm, slot);
    farm_count_time(farm, node, &node->busy, clock_now_s() - slot->began_s);
    farm_count_time(farm, node, &node->wasted, clock_now_s() - slot->began_s);
}

static void take_back(farm_t *farm, slot_t *slot, uint64_t number)
{
    run_t *run = STAILQ_FIRST(&slot->runs);
    while (run && run->job->text.number != number)
        run = STAILQ_NEXT(run, queued);
    if (run && run == STAILQ_FIRST(&slot->runs) && (slot->is_evicted || run->job->is_settled))
        replies_count_waste(farm, slot);
    if (run)
        forget(farm, slot, run, 0);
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

static void take_quit(farm_t *farm, worker_t *worker, int signal)
{
    if (signal)
        farm->quit_signal = signal;
    crew_take_leave(farm, worker);
}

// A worker that has lost its slot may still write.
void replies_take(farm_t *farm, uint32_t node, uint32_t task, wire_reader_t *mail)
{
    worker_t *worker = &farm->workers[farm->nodes[node].first_worker + task];
    while (mail->left > 0) {
        mail_kind_t kind = wire_get_u8(mail);
        slot_t *slot = worker->slot;
        if (kind == MAIL_QUIT)
            take_quit(farm, worker, wire_get_u8(mail));
        else if (!slot)
            return;
        else if (mail->failed || STAILQ_EMPTY(&slot->runs))
            run_die("a worker on %s sent an invalid message", farm->nodes[node].name);
        else if (kind == MAIL_OUTPUT)
            take_output(farm, slot, mail);
        else if (kind == MAIL_ENDED)
            take_end(farm, slot, mail_get_ending(mail));
        else if (kind == MAIL_SEEN)
            activity_note(farm, slot, wire_get_u8(mail));
        else
            take_back(farm, slot, wire_get_u64(mail));
    }
}

void replies_recall(farm_t *farm, slot_t *slot, double hold_s, bool died)
{
    job_t *job = STAILQ_EMPTY(&slot->runs) ? NULL : STAILQ_FIRST(&slot->runs)->job;
    if (job)
        replies_count_waste(farm, slot);
    bool is_last_copy = job && !job->is_settled && job->holders == 1;
    if (is_last_copy && died && ++job->deaths >= MAX_DEATHS) {
        count(farm, slot, (ending_t){.started_s = time(NULL), .signal = SIGKILL});
        STAILQ_INSERT_TAIL(&farm->killers, job, queued);
    } else if (is_last_copy && printed_has_any(&slot->printed)) {
        keep_output(farm, slot, job);
    }
    if (died)
        farm->died_s = clock_now_s();
    while (!STAILQ_EMPTY(&slot->runs))
        forget(farm, slot, STAILQ_FIRST(&slot->runs), farm->options->speculate ? 0 : hold_s);
}
