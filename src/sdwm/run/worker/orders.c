// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/orders.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "sdwm/run/run.h"

static STAILQ_HEAD(, order) orders = STAILQ_HEAD_INITIALIZER(orders);
// No later than the earliest of theirs.
static double due_s = INFINITY;

void orders_add(wire_reader_t *mail)
{
    order_t head = {.number = wire_get_u64(mail)};
    head.slot = wire_get_u32(mail);
    head.due_s = clock_now_s() + wire_get_double(mail);
    const char *command = wire_get_string(mail);
    order_t *order = run_need(malloc(sizeof *order + strlen(command) + 1));
    *order = head;
    memcpy(order->command, command, strlen(command) + 1);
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

void orders_hand_back(wire_writer_t *mail)
{
    for (order_t *order; (order = orders_pop()); free(order)) {
        wire_put_u8(mail, MAIL_BACK);
        wire_put_u64(mail, order->number);
    }
}

void orders_hand_back_if_due(wire_writer_t *mail)
{
    double now_s = clock_now_s();
    if (now_s < due_s)
        return;
    due_s = INFINITY;
    for (const order_t *order = STAILQ_FIRST(&orders); order; order = STAILQ_NEXT(order, queued))
        due_s = fmin(due_s, order->due_s);
    if (now_s >= due_s)
        orders_hand_back(mail);
}
