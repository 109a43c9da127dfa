// SPDX-License-Identifier: GPL-2.0-or-later
// The commands that a worker has been sent and has not yet started.
#ifndef DWM_SDWM_RUN_ORDERS_H
#define DWM_SDWM_RUN_ORDERS_H

#include <sys/queue.h>

#include "sdwm/run/worker/feed.h"
#include "services/executors/messages.h"

typedef struct order {
    STAILQ_ENTRY(order) queued;
    order_run_t told;
    worker_binding_t binding;
    parcel_t *parcels[2]; // in which those two lie
    uint32_t slot;
    double due_s; // when it goes back, unless it has started
    feed_t *feed; // NULL unless it has input
    int signal;   // for the command, once it has started; or 0
} order_t;

// For the orders that are added from now on.
void orders_bind(const worker_binding_t *binding);
// Returns false if it is malformed.
bool orders_add(const order_run_t *told, uint32_t slot);
// These give NULL if none waits.
order_t *orders_first(void);
order_t *orders_find(uint64_t number);
order_t *orders_pop(void);
void order_free(order_t *order);
bool orders_are_waiting(void);

// Makes it due at once, if it waits here.
void orders_recall(uint64_t number);
double orders_due_s(void);
// One order that is due takes all with it, which keeps them in order.
void orders_hand_back_if_due(replies_t *replies);
void orders_hand_back(replies_t *replies);

#endif
