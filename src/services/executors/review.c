// SPDX-License-Identifier: GPL-2.0-or-later
// When room passes on: at once for the runs, and from the event loop for those that must be called.
#include <math.h>

#include "common/clock.h"
#include "overlay/need.h"
#include "services/executors/state.h"

void executors_schedule(executors_t *executors, double due_s)
{
    need_room(!grants_have_failed(executors->grants));
    if (due_s >= executors->due_s)
        return;
    executors->due_s = due_s;
    watch_after(executors->timer, fmax(0, due_s - clock_now_s()));
}

// A review follows the booker's turn anyway.
void executors_review_soon(executors_t *executors)
{
    if (executors->grants && !executors->is_bookers_turn)
        executors_schedule(executors, -INFINITY);
}

void executors_review(executors_t *executors)
{
    bool is_bookers_turn;
    executors_schedule(executors, grants_review(executors->grants, clock_now_s(), &is_bookers_turn));
    if (executors->is_booker_waiting || !LIST_EMPTY(&executors->resuming) ||
        executors->runs_wait != executors_runs_wait(executors))
        executors_review_soon(executors);
}

bool executors_runs_wait(const executors_t *executors)
{
    return executors->grants && grants_runs_wait(executors->grants);
}
