// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/orders.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "sdwm/client/common.h"

static STAILQ_HEAD(, order) orders = STAILQ_HEAD_INITIALIZER(orders);
// No later than the earliest of theirs.
static double due_s = INFINITY;

void orders_add(const order_run_t *told)
{
    order_t *order = sdwm_need(malloc(sizeof *order + strlen(told->command) + 1));
    *order =
        (order_t){.number = told->number, .job_slot = told->job_slot, .due_s = clock_now_s() + told->keep_s};
    memcpy(order->command, told->command, strlen(told->command) + 1);
    STAILQ_INSERT_TAIL(&orders, order, queued);
    due_s = fmin(due_s, order->due_s);
}

order_t *orders_pop(void)
{
    order_t *order = STAILQ_FIRST(&orders);
    if (order)
        STAILQ_REMOVE_HEAD(&orders, queued);
    if (STAILQ_EMPTY(&orders))
        due_s = INFINITY;
    return order;
}

bool orders_are_waiting(void)
{
    return !STAILQ_EMPTY(&orders);
}

void orders_recall(uint64_t number)
{
    for (order_t *order = STAILQ_FIRST(&orders); order; order = STAILQ_NEXT(order, queued))
        if (order->number == number)
            due_s = order->due_s = 0;
}

double orders_due_s(void)
{
    return due_s;
}

void orders_hand_back(replies_t *replies)
{
    for (order_t *order; (order = orders_pop()); free(order))
        replies_add(replies, MSG(reply_back, order->number));
}

void orders_hand_back_if_due(replies_t *replies)
{
    double now_s = clock_now_s();
    if (now_s < due_s)
        return;
    due_s = INFINITY;
    for (const order_t *order = STAILQ_FIRST(&orders); order; order = STAILQ_NEXT(order, queued))
        due_s = fmin(due_s, order->due_s);
    if (now_s >= due_s)
        orders_hand_back(replies);
}
