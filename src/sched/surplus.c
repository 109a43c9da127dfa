// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/surplus.h"

#include <math.h>
#include <stdlib.h>

static const double ROUNDING = 1e-9;
// A node that is kept is taken to lie idle for this share of the time that the work had taken when it began
// to drain.
static const double HORIZON_SHARE = 0.25, LEAST_HORIZON_S = 1;

static int compare_for_keeping(const void *first, const void *second)
{
    const surplus_node_t *a = first, *b = second;
    if (a->is_pinned != b->is_pinned)
        return a->is_pinned ? -1 : 1;
    if (a->has->speed != b->has->speed)
        return a->has->speed > b->has->speed ? -1 : 1;
    return a->id < b->id ? -1 : 1;
}

// A command takes the share of a node that its scarcest need does, so shares that add up to 1 do fit.
static void set_room_aside(surplus_node_t *nodes, size_t count, needs_t needs)
{
    for (surplus_node_t *node = nodes; node < nodes + count; node++) {
        uint32_t places =
            node->is_busy || node->filled >= 1 - ROUNDING ? 0 : capacity_places(node->has, needs);
        if (places > 0 && node->filled + 1.0 / places <= 1 + ROUNDING) {
            node->filled += 1.0 / places;
            return;
        }
    }
}

size_t surplus_choose(surplus_node_t *nodes, size_t count, const needs_t *waiting, size_t waiting_count,
                      uint32_t *surplus)
{
    qsort(nodes, count, sizeof *nodes, compare_for_keeping);
    for (size_t i = 0; i < count; i++)
        nodes[i].filled = 0;
    for (size_t i = 0; i < waiting_count; i++)
        set_room_aside(nodes, count, waiting[i]);
    size_t found = 0;
    for (size_t i = count; i-- > 0;)
        if (!nodes[i].is_pinned && !nodes[i].is_busy && nodes[i].filled == 0)
            surplus[found++] = nodes[i].id;
    return found;
}

bool surplus_is_due(surplus_wait_t *wait, uint32_t idle, uint32_t later, double age_s)
{
    if (idle == 0) {
        *wait = (surplus_wait_t){0};
        return false;
    }
    if (wait->horizon_s == 0)
        *wait = (surplus_wait_t){fmax(LEAST_HORIZON_S, HORIZON_SHARE * age_s), .seen_s = age_s};
    wait->idle_node_s += idle * (age_s - wait->seen_s);
    wait->seen_s = age_s;
    return wait->idle_node_s >= later * wait->horizon_s;
}
