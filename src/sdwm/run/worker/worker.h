// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the commands that it is sent, one at a time.
#ifndef DWM_SDWM_RUN_WORKER_WORKER_H
#define DWM_SDWM_RUN_WORKER_WORKER_H

#include "sdwm/client/enrolment.h"

// Takes over the process's signals, and calls the broker. The other arguments are those of task_serve.
enrolment_t *worker_open(reactor_t *reactor, const start_t *place, workers_lifetime_t lifetime,
                         bytes_t own_caller);
// Returns once it runs nothing, and has lost its link or had a signal to stop.
void worker_serve(void);

// For the time after that.
void worker_await_news(double until_s);
// The one that has made it stop, or 0.
int worker_stop_signal(void);
bool worker_has_leftovers(void);
// Takes its timer and its signals off the reactor.
void worker_stop_watching(void);

#endif
