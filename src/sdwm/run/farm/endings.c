// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/endings.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <time.h>

#include "common/clock.h"
#include "sdwm/client/common.h"
#include "sdwm/run/farm/news.h"
#include "sdwm/run/ledger/output.h"

// While a whole step is being killed, any command may pass through several dying workers. So the blame waits
// this long.
static const double QUIET_S = 5;
// For the news that a lender has gone, so that its command does not start there again.
static const double LENDER_S = 0.5;

// A command that kills its worker must not use them all up.
enum {
    MAX_DEATHS = 3
};

static void drop_output(endings_t *endings, slot_t *slot)
{
    printed_t printed = crew_take_printed(slot);
    output_discard(&endings->ledger->spool, &printed);
}

static void keep_output(endings_t *endings, slot_t *slot, job_t *job)
{
    output_discard(&endings->ledger->spool, &job->printed);
    job->host = slot->host->name;
    job->node = slot->host - endings->crew->hosts;
    job->printed = crew_take_printed(slot);
}

// For an attempt that decides nothing.
static void forget(endings_t *endings, slot_t *slot, attempt_t *attempt, double run_s, double hold_s)
{
    if (attempt == STAILQ_FIRST(&slot->attempts))
        drop_output(endings, slot);
    job_t *job = crew_take_back(endings->crew, slot, attempt, run_s);
    endings->crew->has_news = true;
    crew_review_copies(endings->crew, job);
    if (job->holders > 0)
        return;
    if (job->is_settled)
        job_free(job);
    else
        waiting_return(endings->waiting, job, hold_s);
}

// For an attempt that is the job's latest.
static job_t *conclude(endings_t *endings, slot_t *slot, const ending_t *ending, double run_s)
{
    job_t *job = crew_take_back(endings->crew, slot, STAILQ_FIRST(&slot->attempts), run_s);
    job->ending = *ending;
    keep_output(endings, slot, job);
    return job;
}

static void settle(endings_t *endings, job_t *job)
{
    if (!job->ending.cut_by)
        summary_note(endings->summary, job, &endings->crew->hosts[job->node]);
    news_note_end(job);
    ledger_settle(endings->ledger, job);
    job->is_settled = true;
    crew_review_copies(endings->crew, job);
    for (uint32_t i = 0; i < job->holders; i++)
        crew_order(endings->crew, &endings->crew->slots[job->held_by[i]],
                   MSG(order_kill, .number = job->text.number));
    if (job->holders == 0)
        job_free(job);
}

static void judge(endings_t *endings, job_t *job, host_t *host)
{
    bool has_failed = !job_succeeded(job) && !job->ending.cut_by;
    if (has_failed)
        job->failed_on[job->failures++ % JOB_REMEMBERED_NODES] = job->node;
    if (!has_failed || job->failures >= endings->options->tries) {
        settle(endings, job);
        return;
    }
    crew_count_waste(endings->crew, host, job, job->ending.run_s);
    output_discard(&endings->ledger->spool, &job->printed);
    waiting_return(endings->waiting, job, 0);
    endings->crew->has_news = true;
}

void endings_take_end(endings_t *endings, slot_t *slot, const ending_t *ending)
{
    job_t *job = slot_running(slot);
    crew_count_busy(endings->crew, slot->host, job, ending->run_s, true);
    // The signal was for the job that has lent the node, which is about to leave.
    if (ending->cut_by && slot->host->is_lent && !endings->is_stopping) {
        crew_count_waste(endings->crew, slot->host, job, ending->run_s);
        forget(endings, slot, STAILQ_FIRST(&slot->attempts), NAN, LENDER_S);
        return;
    }
    // While another copy runs, a failure is not the last word. If new copies kept coming, none ever would be.
    if (job->is_settled || (job->holders > 1 && (ending->exit_status || ending->signal || ending->cut_by))) {
        crew_count_waste(endings->crew, slot->host, job, ending->run_s);
        crew_bar_copies(endings->crew, job);
        forget(endings, slot, STAILQ_FIRST(&slot->attempts), NAN, 0);
        return;
    }
    conclude(endings, slot, ending, ending->run_s);
    suspects_note(endings->suspects, slot, job);
    judge(endings, job, slot->host);
}

void endings_count_waste(endings_t *endings, const slot_t *slot)
{
    crew_count_busy(endings->crew, slot->host, slot_running(slot), clock_now_s() - slot->began_s, false);
    crew_count_waste(endings->crew, slot->host, slot_running(slot), clock_now_s() - slot->began_s);
}

static bool is_last_copy(const job_t *job)
{
    return job && !job->is_settled && job->holders == 1;
}

bool endings_take_back(endings_t *endings, slot_t *slot, uint64_t number)
{
    attempt_t *attempt = STAILQ_FIRST(&slot->attempts);
    while (attempt && attempt->job->text.number != number)
        attempt = STAILQ_NEXT(attempt, queued);
    if (!attempt)
        return false;
    if (attempt == STAILQ_FIRST(&slot->attempts)) {
        if (slot->is_evicted || attempt->job->is_settled || endings->is_stopping)
            endings_count_waste(endings, slot);
        if (endings->is_stopping && is_last_copy(attempt->job) && printed_has_any(&slot->printed))
            keep_output(endings, slot, attempt->job);
    }
    forget(endings, slot, attempt, NAN, 0);
    return true;
}

void endings_recall(endings_t *endings, slot_t *slot, double hold_s, bool has_died)
{
    job_t *job = slot_running(slot);
    if (!job)
        return;
    endings_count_waste(endings, slot);
    if (has_died) {
        job->deaths++;
        crew_bar_copies(endings->crew, job);
        endings->died_s = clock_now_s();
    }
    if (is_last_copy(job) && has_died && job->deaths >= MAX_DEATHS) {
        conclude(endings, slot, &(ending_t){.started_s = time(NULL), .signal = SIGKILL}, NAN);
        STAILQ_INSERT_TAIL(&endings->waiting->killers, job, queued);
    } else if (is_last_copy(job) && printed_has_any(&slot->printed)) {
        keep_output(endings, slot, job);
    }
    while (!STAILQ_EMPTY(&slot->attempts))
        forget(endings, slot, STAILQ_FIRST(&slot->attempts), NAN, endings->options->speculate ? 0 : hold_s);
}

double endings_tend(endings_t *endings)
{
    job_list_t *killers = &endings->waiting->killers;
    for (job_t *job;
         !STAILQ_EMPTY(killers) && clock_now_s() >= endings->died_s + QUIET_S && (job = job_pop(killers));) {
        sdwm_say("%u workers died while they ran command %" PRIu64 ", so it counts as failed", job->deaths,
                 job->text.number);
        settle(endings, job);
    }
    return STAILQ_EMPTY(killers) ? INFINITY : endings->died_s + QUIET_S;
}
