// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/notice.h"

#include <math.h>
#include <poll.h>

#include "common/clock.h"
#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/run/worker/leftovers.h"
#include "sdwm/run/worker/signals.h"
#include "sdwm/run/worker/stepd.h"

// For the worker's own signal to follow its command's, where the sender cannot be watched.
static const double SIGNAL_SPREAD_S = 0.25;
// Before it ends a job, Slurm sends each process SIGCONT.
static const double NOTICE_S = 2;

notice_t notice_begin(child_t *child, const enrolment_t *enrolment)
{
    return (notice_t){child, enrolment, signals_watch(), .continued_s = -INFINITY};
}

// The time for which it was stopped does not count against the command.
static void note_continuation(notice_t *notice)
{
    double now_s = clock_now_s(), stopped_s = now_s - fmax(notice->awake_s, notice->child->began_s);
    notice->child->deadline_s += stopped_s;
    notice->child->began_s += stopped_s;
    notice->awake_s = notice->continued_s = now_s;
}

void notice_take(void *owner)
{
    notice_t *notice = owner;
    signals_t signals = signals_take(notice->signals);
    if (signals.was_continued)
        note_continuation(notice);
    if (!notice->stop_signal)
        notice->stop_signal = signals.stop;
    if (!notice->warning)
        notice->warning = signals.warning;
    if (signals.child_has_news) {
        child_reap(notice->child);
        leftovers_review(notice->enrolment->link, child_is_stray, notice->child);
    }
}

// Only slurmstepd can be watched; for other senders, such as pkill, a sign of a signal earns a short wait.
void notice_await_own(notice_t *notice)
{
    const child_t *child = notice->child;
    int signal = child->ending.signal ? child->ending.signal : child->ending.exit_status - 128;
    bool is_signalled = signal == SIGKILL || interrupts_is_stop(signal) || child->told_of_signal;
    bool has_sign = (is_signalled && !child->was_signalled) || clock_now_s() < notice->continued_s + NOTICE_S;
    stepd_await_idle(fmin(SIGNAL_SPREAD_S, child->ending.run_s / 10));
    notice_take(notice);
    for (double end_s = clock_now_s() + SIGNAL_SPREAD_S;
         has_sign && !notice->stop_signal && !notice->warning && clock_now_s() < end_s; notice_take(notice))
        poll(&(struct pollfd){.fd = notice->signals, .events = POLLIN}, 1, sdwm_wait_ms(end_s));
}

void notice_pass_on_warning(notice_t *notice)
{
    stepd_await_idle(SIGNAL_SPREAD_S);
    notice_take(notice);
    child_note_warning(notice->child, notice->warning);
    notice->warning = 0;
}
