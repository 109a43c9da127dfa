// SPDX-License-Identifier: GPL-2.0-or-later
#include "place/devices.h"

#include <math.h>

#include "place/floor.h"
#include "place/rank.h"

typedef struct {
    unsigned count;
    uint8_t index[WIRE_MAX_GPUS];
    float speed[WIRE_MAX_GPUS]; // 0 if unknown
} order_t;

static void sort_fastest_first(const wire_gpus_t *gpus, uint64_t set, bool with_load, order_t *order)
{
    for (order->count = 0; set; set &= set - 1) {
        unsigned index = __builtin_ctzll(set), at = order->count++;
        wire_gpu_t gpu = wire_gpu_at(gpus, index);
        float speed = fmaxf(with_load ? wire_gpu_usable(gpu) : gpu.score, 0);
        for (; at > 0 && order->speed[at - 1] < speed; at--) {
            order->speed[at] = order->speed[at - 1];
            order->index[at] = order->index[at - 1];
        }
        order->speed[at] = speed;
        order->index[at] = index;
    }
}

static float least_for(const place_t *place, const wire_gpus_t *gpus, float score)
{
    return place_least_score(place, score, !(gpus->stated > 0));
}

static unsigned count_fit(const place_t *place, const wire_gpus_t *gpus, const order_t *order)
{
    unsigned count = 0;
    while (count < order->count &&
           !(order->speed[count] < least_for(place, gpus, wire_gpu_at(gpus, order->index[count]).score)))
        count++;
    return count;
}

static unsigned smaller(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

// The first `fit` of the order meet the floor, and are enough.
static void choose(const place_t *place, const order_t *order, unsigned fit, unsigned wanted, unsigned *last,
                   place_pick_t *pick)
{
    unsigned first = place->job.request.policy == PLACE_THRIFTY ? fit - wanted : 0;
    *last = first + wanted - 1;
    for (unsigned i = 0; i < order->count; i++) {
        bool is_alike = order->speed[i] >= order->speed[*last] * (1 - PLACE_CLASS_WIDTH) &&
                        order->speed[i] * (1 - PLACE_CLASS_WIDTH) <= order->speed[first];
        pick->passed_over |= (uint64_t)!is_alike << order->index[i];
    }
}

place_pick_t place_pick_devices(const place_t *place, const wire_gpus_t *gpus, const place_devices_t *devices)
{
    place_pick_t pick = {.pace = {NAN, NAN}, .benchmark = NAN};
    order_t all = {0}, free = {0};
    sort_fastest_first(gpus, devices->suited, false, &all);
    sort_fastest_first(gpus, devices->suited & devices->free, true, &free);
    if (!all.count)
        return pick;
    unsigned best = (devices->is_open ? all.count : smaller(devices->least, all.count)) - 1, last;
    pick.benchmark = pick.pace.score = wire_gpu_at(gpus, all.index[best]).score;
    pick.has_room = free.count >= devices->least;
    pick.is_suited = all.count >= devices->least;
    float least = least_for(place, gpus, pick.benchmark);
    unsigned fit = count_fit(place, gpus, &free);
    for (unsigned i = fit; !devices->is_open && pick.benchmark >= least && i < free.count; i++)
        pick.passed_over = pick.too_slow |= 1ULL << free.index[i];
    if (devices->is_open && free.count) {
        pick.pace = wire_gpu_at(gpus, free.index[free.count - 1]);
    } else if (fit >= devices->least) {
        choose(place, &free, fit, smaller(devices->likely, fit), &last, &pick);
        pick.pace = wire_gpu_at(gpus, free.index[last]);
    } else {
        // The job may plan for, or preempt on, a node where all that other jobs hold would do.
        order_t held = {0};
        sort_fastest_first(gpus, devices->suited & ~devices->free, false, &held);
        if (count_fit(place, gpus, &held) < held.count) {
            pick.pace.score = held.speed[held.count - 1] > 0 ? held.speed[held.count - 1] : NAN;
        } else if (fit + held.count >= devices->least) {
            pick.has_room = false;
        } else if (fit < free.count) {
            pick.pace = wire_gpu_at(gpus, free.index[smaller(devices->least, free.count) - 1]);
        }
    }
    return pick;
}
