// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/outlook.h"

#include <math.h>

// A command is expected to go on for at least this share of its time so far.
static const double OVERDUE_SHARE = 0.3;

double outlook_crowding(const outlook_t *node, double more_load)
{
    return fmax(1, (node->load + more_load) / node->paid_cpus);
}

static void advance(outlook_t *node, double now_s)
{
    node->progress_s += (now_s - node->read_s) / outlook_crowding(node, 0);
    node->read_s = now_s;
}

double outlook_alone_s(const outlook_t *node, const estimate_t *estimate)
{
    return estimate->length_s * (1 - estimate->computing + estimate->computing / node->speed);
}

double outlook_load(const outlook_t *node, const estimate_t *estimate, uint32_t cpus)
{
    double computing_s = estimate->length_s * estimate->computing / node->speed;
    return computing_s / outlook_alone_s(node, estimate) * fmin(cpus, node->paid_cpus);
}

void outlook_enter(outlook_t *node, stay_t *stay, double now_s)
{
    advance(node, now_s);
    stay->began_progress_s = node->progress_s;
    stay->load = outlook_load(node, &stay->estimate, stay->cpus);
    node->load += stay->load;
    LIST_INSERT_HEAD(&node->stays, stay, entry);
}

void outlook_leave(outlook_t *node, stay_t *stay, double now_s)
{
    advance(node, now_s);
    LIST_REMOVE(stay, entry);
    node->load = LIST_EMPTY(&node->stays) ? 0 : node->load - stay->load;
}

void outlook_revise(outlook_t *node, stay_t *stay, estimate_t estimate, double now_s)
{
    advance(node, now_s);
    node->load -= stay->load;
    stay->estimate = estimate;
    stay->load = outlook_load(node, &estimate, stay->cpus);
    node->load += stay->load;
}

double outlook_progress_s(outlook_t *node, const stay_t *stay, double now_s)
{
    advance(node, now_s);
    return node->progress_s - stay->began_progress_s;
}

outlook_ends_t outlook_ends(outlook_t *node, double now_s)
{
    outlook_ends_t ends = {.first_s = LIST_EMPTY(&node->stays) ? 0 : INFINITY};
    for (const stay_t *stay = LIST_FIRST(&node->stays); stay; stay = LIST_NEXT(stay, entry)) {
        double done_s = outlook_progress_s(node, stay, now_s);
        double left_s = fmax(outlook_alone_s(node, &stay->estimate) - done_s, OVERDUE_SHARE * done_s) *
                        outlook_crowding(node, 0);
        ends.first_s = fmin(ends.first_s, left_s);
        ends.last_s = fmax(ends.last_s, left_s);
    }
    return ends;
}
