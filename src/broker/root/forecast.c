// SPDX-License-Identifier: GPL-2.0-or-later
// Warns, once in a step, if a loop will not end in the time that the job has.
#include <stdio.h>

#include "broker/root/root.h"
#include "common/clock.h"

static const double LOOK_S = 1;
// Shorter loops are not worth a question to slurmctld.
static const double LONG_S = 2;

static void on_look(int fd, short what, void *owner)
{
    root_t *root = owner;
    const root_work_t *work = &root->work;
    if (!work->open || work->over || work->call.kind != WIRE_CALL_LOOP || root->deadline.has_warned)
        return;
    broker_after(root->forecast, LOOK_S);
    double now_s = clock_now_s();
    deadline_pace_t pace = {.spent_s = now_s - work->started_s,
                            .done =
                                (uint64_t)(work->call.second - work->call.first) - sched_undone(root->sched),
                            .waiting = sched_free(root->sched),
                            .left_s = sched_left_s(root->sched)};
    if (root->deadline.squeue || (pace.spent_s > LONG_S && pace.left_s > LONG_S))
        deadline_tend(&root->deadline, now_s);
    const char *warning = deadline_warning(&root->deadline, pace, now_s);
    if (warning)
        fprintf(stderr, "dwm: %s\n", warning);
}

void root_forecast_loop(root_t *root)
{
    if (!root->forecast) {
        root->forecast = broker_need(evtimer_new(root->base, on_look, root));
        root->deadline = deadline_begin(root->options->step.job, clock_now_s());
    }
    broker_keep_ticking(root->forecast, LOOK_S, true);
}
