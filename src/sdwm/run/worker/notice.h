// SPDX-License-Identifier: GPL-2.0-or-later
// What a worker has noticed of signals, and what they mean for its command.
#ifndef DWM_SDWM_RUN_WORKER_NOTICE_H
#define DWM_SDWM_RUN_WORKER_NOTICE_H

#include "sdwm/client/enrolment.h"
#include "sdwm/run/worker/child.h"

typedef struct {
    child_t *child;
    const enrolment_t *enrolment;
    int signals;              // a descriptor
    int stop_signal, warning; // the second has yet to be passed to the command
    double awake_s;           // when the worker was last known to run
    double continued_s;
} notice_t;

// Takes over the process's signals.
notice_t notice_begin(child_t *child, const enrolment_t *enrolment);
// Takes those that are pending, and reaps what has ended. The owner is a notice_t.
void notice_take(void *owner);
// Once the command has ended by itself. A signal to the job may have ended it, or a part of it, and not yet
// have reached the worker.
void notice_await_own(notice_t *notice);
// While a command runs, and there is a warning.
void notice_pass_on_warning(notice_t *notice);

#endif
