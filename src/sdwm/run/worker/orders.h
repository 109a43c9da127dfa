// SPDX-License-Identifier: GPL-2.0-or-later
// The commands that a worker has been sent and has not yet started.
#ifndef DWM_SDWM_RUN_ORDERS_H
#define DWM_SDWM_RUN_ORDERS_H

#include <sys/queue.h>

#include "sdwm/run/worker/replies.h"

typedef struct order {
    STAILQ_ENTRY(order) queued;
    uint64_t number;
    uint32_t job_slot;
    double due_s; // when it goes back, unless it has started
    char command[];
} order_t;

void orders_add(const order_run_t *told);
// NULL if none waits. The caller frees it.
order_t *orders_pop(void);
bool orders_are_waiting(void);

// Makes it due at once, if it waits here.
void orders_recall(uint64_t number);
double orders_due_s(void);
// One order that is due takes all with it, which keeps them in order.
void orders_hand_back_if_due(replies_t *replies);
void orders_hand_back(replies_t *replies);

#endif
