// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/executors/limit.h"

#include <math.h>

#include "common/clock.h"
#include "conf/deadline.h"
#include "overlay/need.h"

static const double LOOK_S = 0.02;
// A limit may be extended, so no command is turned away on an older answer.
static const double FRESH_S = 30;

struct limit {
    deadline_t deadline;
    double answered_s;
    watch_t *look;
    void (*on_answer)(void *owner);
    void *owner;
};

static void look(void *owner)
{
    limit_t *limit = owner;
    deadline_tend(&limit->deadline, clock_now_s());
    if (limit->deadline.squeue) {
        watch_after(limit->look, LOOK_S);
        return;
    }
    limit->answered_s = clock_now_s();
    limit->on_answer(limit->owner);
}

limit_t *limit_create(root_t *root, void (*on_answer)(void *owner), void *owner)
{
    limit_t *limit = NEW(limit_t, .deadline = {.job = root_step(root)->job}, .answered_s = -INFINITY,
                         .on_answer = on_answer, .owner = owner);
    deadline_forget(&limit->deadline, -INFINITY);
    limit->look = watch_timer(root_reactor(root), look, limit);
    return limit;
}

double limit_needed_s(double time_s)
{
    return fmax(DEADLINE_LAST_START_S, time_s + DEADLINE_LAST_END_S);
}

double limit_left_s(limit_t *limit, double time_s)
{
    deadline_t *deadline = &limit->deadline;
    double now_s = clock_now_s(), left_s = deadline->end_s - now_s;
    if (deadline->job == 0)
        return INFINITY;
    bool is_in_doubt = (time_s > 0 && isinf(limit->answered_s)) ||
                       (limit_needed_s(time_s) > left_s && now_s > limit->answered_s + FRESH_S);
    if (!deadline->squeue && (is_in_doubt || now_s >= deadline->ask_s)) {
        deadline->ask_s = now_s;
        deadline_tend(deadline, now_s);
        watch_after(limit->look, LOOK_S);
    }
    return is_in_doubt ? NAN : left_s;
}
