// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/waiting.h"

#include <math.h>

#include "common/clock.h"

void waiting_begin(waiting_t *waiting, backlog_t *backlog)
{
    *waiting = (waiting_t){.backlog = backlog, .held_until_s = INFINITY};
    STAILQ_INIT(&waiting->returned);
    STAILQ_INIT(&waiting->retries);
    STAILQ_INIT(&waiting->held);
    STAILQ_INIT(&waiting->killers);
    STAILQ_INIT(&waiting->left_out);
}

uint64_t waiting_count(const waiting_t *waiting)
{
    return waiting->returned_count + backlog_count(waiting->backlog);
}

job_t *waiting_take(waiting_t *waiting, bool is_shortest)
{
    if (waiting->returned_count == 0)
        return backlog_take(waiting->backlog, is_shortest ? backlog_count(waiting->backlog) - 1 : 0);
    waiting->returned_count--;
    return job_pop(&waiting->returned);
}

static void hold(waiting_t *waiting, job_t *job)
{
    waiting->held_until_s = fmin(waiting->held_until_s, job->free_s);
    STAILQ_INSERT_TAIL(&waiting->held, job, queued);
}

void waiting_return(waiting_t *waiting, job_t *job, double hold_s)
{
    job->free_s = clock_now_s() + hold_s;
    if (hold_s > 0) {
        hold(waiting, job);
    } else if (job->failures > 0) {
        STAILQ_INSERT_TAIL(&waiting->retries, job, queued);
    } else {
        STAILQ_INSERT_TAIL(&waiting->returned, job, queued);
        waiting->returned_count++;
    }
}

bool waiting_release(waiting_t *waiting, double now_s)
{
    if (now_s < waiting->held_until_s)
        return false;
    job_list_t all = STAILQ_HEAD_INITIALIZER(all);
    STAILQ_CONCAT(&all, &waiting->held);
    waiting->held_until_s = INFINITY;
    for (job_t *job; (job = job_pop(&all));) {
        if (now_s >= job->free_s)
            waiting_return(waiting, job, 0);
        else
            hold(waiting, job);
    }
    return true;
}

double waiting_due_s(const waiting_t *waiting)
{
    return waiting->held_until_s;
}
