// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/loop/forecast.h"

#include "common/clock.h"
#include "conf/deadline.h"
#include "overlay/need.h"

static const double LOOK_S = 1;
// Shorter loops are not worth a question to slurmctld.
static const double LONG_S = 2;

struct forecast {
    const program_t *program;
    const sched_t *sched;
    deadline_t deadline;
    watch_t *timer;
};

static void on_look(void *owner)
{
    forecast_t *forecast = owner;
    if (!program_runs(forecast->program, WIRE_CALL_LOOP) || forecast->deadline.has_warned)
        return;
    watch_after(forecast->timer, LOOK_S);
    const program_work_t *work = program_work(forecast->program);
    double now_s = clock_now_s();
    deadline_pace_t pace = {.spent_s = now_s - work->started_s,
                            .done = (uint64_t)work->call.second - work->call.first -
                                    sched_undone(forecast->sched),
                            .waiting = sched_free(forecast->sched),
                            .left_s = sched_left_s(forecast->sched)};
    if (forecast->deadline.squeue || (pace.spent_s > LONG_S && pace.left_s > LONG_S))
        deadline_tend(&forecast->deadline, now_s);
    const char *warning = deadline_warning(&forecast->deadline, pace, now_s);
    if (warning)
        fprintf(stderr, "dwm: %s\n", warning);
}

forecast_t *forecast_create(root_t *root, const program_t *program, const sched_t *sched)
{
    forecast_t *forecast =
        NEW(forecast_t, program, sched, .deadline = deadline_begin(root_step(root)->job, clock_now_s()));
    forecast->timer = watch_timer(root_reactor(root), on_look, forecast);
    return forecast;
}

void forecast_watch(forecast_t *forecast)
{
    watch_keep_ticking(forecast->timer, LOOK_S, true);
}
