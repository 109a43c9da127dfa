// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/orders.h"

#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "overlay/need.h"

static STAILQ_HEAD(, order) orders = STAILQ_HEAD_INITIALIZER(orders);
// No later than the earliest of theirs.
static double due_s = INFINITY;
static parcel_t *packed_binding;

void orders_bind(const worker_binding_t *binding)
{
    parcel_drop(packed_binding);
    packed_binding = parcel_of_message((message_t){&worker_binding_type, binding});
}

static bool are_strings(bytes_t strings)
{
    return strings.size == 0 || ((const char *)strings.data)[strings.size - 1] == '\0';
}

static void unpack(const parcel_t *parcel, const message_type_t *type, void *fields)
{
    frame_t frame = parcel_frame(parcel);
    message_get(&frame, type, fields);
}

bool orders_add(const order_run_t *told, uint32_t slot)
{
    if (!are_strings(told->words) || !are_strings(told->variables))
        return false;
    if (!packed_binding)
        orders_bind(&(worker_binding_t){0});
    order_t *order = NEW(order_t, .slot = slot, .due_s = clock_now_s() + told->keep_s,
                         .feed = told->has_input ? feed_create() : NULL);
    unpack(order->parcels[0] = parcel_of_message((message_t){&order_run_type, told}), &order_run_type,
           &order->told);
    unpack(order->parcels[1] = parcel_hold(packed_binding), &worker_binding_type, &order->binding);
    STAILQ_INSERT_TAIL(&orders, order, queued);
    due_s = fmin(due_s, order->due_s);
    return true;
}

void order_free(order_t *order)
{
    feed_destroy(order->feed);
    parcel_drop(order->parcels[0]);
    parcel_drop(order->parcels[1]);
    free(order);
}

order_t *orders_first(void)
{
    return STAILQ_FIRST(&orders);
}

order_t *orders_find(uint64_t number)
{
    order_t *order = STAILQ_FIRST(&orders);
    while (order && order->told.number != number)
        order = STAILQ_NEXT(order, queued);
    return order;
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
    order_t *order = orders_find(number);
    if (order)
        due_s = order->due_s = 0;
}

double orders_due_s(void)
{
    return due_s;
}

void orders_hand_back(replies_t *replies)
{
    for (order_t *order; (order = orders_pop()); order_free(order))
        replies_add(replies, MSG(reply_back, order->told.number));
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
