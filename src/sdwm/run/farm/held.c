// SPDX-License-Identifier: GPL-2.0-or-later
// A lost worker's commands may still be running, so they wait here until they must have been killed.
#include <inttypes.h>
#include <math.h>

#include "sdwm/run/farm/farm.h"

#include "common/clock.h"

// While a whole step is being killed, any job may pass through several dying workers. So the blame waits this
// long.
static const double QUIET_S = 5;

void held_add(farm_t *farm, job_t *job, double hold_s)
{
    job->held_until_s = clock_now_s() + hold_s;
    if (STAILQ_EMPTY(&farm->held) || job->held_until_s < farm->held_until_s)
        farm->held_until_s = job->held_until_s;
    STAILQ_INSERT_TAIL(&farm->held, job, queued);
}

static void release(farm_t *farm, job_t *job)
{
    if (job->failures > 0) {
        STAILQ_INSERT_TAIL(&farm->retries, job, queued);
        farm->retries_have_news = true;
    } else {
        STAILQ_INSERT_TAIL(&farm->returned, job, queued);
        deal_add_tickets(farm, 1);
    }
}

static double release_due(farm_t *farm, double now_s)
{
    if (!STAILQ_EMPTY(&farm->held) && now_s >= farm->held_until_s) {
        job_list_t all = STAILQ_HEAD_INITIALIZER(all);
        STAILQ_CONCAT(&all, &farm->held);
        for (job_t *job; (job = job_pop(&all));) {
            if (now_s >= job->held_until_s)
                release(farm, job);
            else
                held_add(farm, job, job->held_until_s - now_s);
        }
    }
    return STAILQ_EMPTY(&farm->held) ? INFINITY : farm->held_until_s;
}

static double settle_killers(farm_t *farm, double now_s)
{
    for (job_t *job; now_s >= farm->died_s + QUIET_S && (job = job_pop(&farm->killers));) {
        run_say("%u workers died while they ran command %" PRIu64 ", so it counts as failed", job->deaths,
                job->text.number);
        verdict_settle(farm, job, NULL);
    }
    return STAILQ_EMPTY(&farm->killers) ? INFINITY : farm->died_s + QUIET_S;
}

double held_tend(farm_t *farm)
{
    double now_s = clock_now_s();
    return fmin(release_due(farm, now_s), settle_killers(farm, now_s));
}

// One that has been released may not have started again.
void held_salvage(farm_t *farm)
{
    job_list_t *lists[] = {&farm->held, &farm->killers, &farm->returned, &farm->retries};
    for (size_t i = 0; i < sizeof lists / sizeof(job_list_t *); i++)
        for (job_t *job = STAILQ_FIRST(lists[i]); job; job = STAILQ_NEXT(job, queued))
            ledger_salvage(&farm->ledger, job);
}
