// SPDX-License-Identifier: GPL-2.0-or-later
// A slot's speed is its node's only for the time that commands compute, and only while each has a CPU. Where
// a node has more slots than CPUs, its commands slow each other. So it gets no more at once than its share of
// those that are left, or the last ones would all end late together.
#include <math.h>

#include "sdwm/run/farm/farm.h"

// Of the computing share, and as a part of the commands that are left.
static const double LEAST_CHANGE = 0.02, LEAST_PROGRESS = 0.1;

static struct {
    double computing, undone;
    uint32_t filled_slots;
} told;

static bool is_crowded(const node_t *node)
{
    return node->cpus > 0 && node->slots > node->cpus;
}

bool pace_varies(const farm_t *farm)
{
    for (const node_t *node = farm->nodes; node < farm->nodes + farm->node_count; node++)
        if (node->speed != farm->nodes->speed || is_crowded(node))
            return true;
    return false;
}

static double power_of(const node_t *node)
{
    return node_is_open(node) ? node->speed * (is_crowded(node) ? node->cpus : node->slots) : 0;
}

// A straggler needs an idle slot for its copy.
static uint32_t useful_slots(const farm_t *farm, const node_t *node, double all_power)
{
    if (!is_crowded(node) || all_power == 0 || farm->options->speculate)
        return node->slots;
    double fair_share = told.undone * power_of(node) / all_power;
    return fmin(node->slots, round(fmax(fair_share, node->cpus / told.computing)));
}

// The time for a command, as a multiple of that for one alone on the fastest node.
static double slowdown_of(const node_t *node, uint32_t slots, double fastest)
{
    double crowding = is_crowded(node) ? fmax(1, slots * told.computing / node->cpus) : 1;
    return 1 - told.computing + told.computing * crowding * fastest / node->speed;
}

static void tell_of_node(farm_t *farm, node_t *node, uint32_t slots, double speed)
{
    bool has_changed = false;
    for (uint32_t task = 0, seen = 0; task < node->workers; task++) {
        slot_t *slot = farm->workers[node->first_worker + task].slot;
        if (!slot)
            continue;
        bool is_surplus = ++seen > slots;
        has_changed |= is_surplus != slot->is_surplus;
        slot->is_surplus = is_surplus;
        sched_set_speed(farm->sched, slot - farm->slots, speed);
    }
    if (has_changed)
        crew_open_or_close(farm, node);
}

void pace_review(farm_t *farm, double computing)
{
    double undone = sched_undone(farm->sched);
    if (fabs(computing - told.computing) < LEAST_CHANGE && farm->filled_slots == told.filled_slots &&
        fabs(undone - told.undone) <= LEAST_PROGRESS * told.undone)
        return;
    told.computing = computing;
    told.undone = undone;
    told.filled_slots = farm->filled_slots;

    node_t *end = farm->nodes + farm->node_count;
    double all_power = 0, fastest = 0, least_slowdown = INFINITY;
    for (const node_t *node = farm->nodes; node < end; node++) {
        all_power += power_of(node);
        fastest = fmax(fastest, node->speed);
    }
    for (const node_t *node = farm->nodes; node < end; node++)
        least_slowdown =
            fmin(least_slowdown, slowdown_of(node, useful_slots(farm, node, all_power), fastest));
    for (node_t *node = farm->nodes; node < end; node++) {
        uint32_t slots = useful_slots(farm, node, all_power);
        tell_of_node(farm, node, slots, least_slowdown / slowdown_of(node, slots, fastest));
    }
}
