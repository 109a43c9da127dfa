// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/pace.h"

#include <math.h>

// Of the computing share, and as a part of the commands that are left or of the slots.
static const double LEAST_CHANGE = 0.02, LEAST_PROGRESS = 0.1;

static bool is_crowded(const host_t *host, uint32_t slots)
{
    return host->cpus > 0 && slots > host->cpus;
}

pace_basis_t pace_begin(const crew_t *crew)
{
    pace_basis_t basis = {0};
    for (const host_t *host = crew->hosts; host < crew->hosts + crew->host_count; host++)
        basis.may_crowd |= is_crowded(host, host->tasks);
    return basis;
}

bool pace_varies(const crew_t *crew)
{
    for (const host_t *host = crew->hosts; host < crew->hosts + crew->host_count; host++)
        if (host->speed != crew->hosts->speed || is_crowded(host, host->tasks))
            return true;
    return false;
}

static double power_of(const host_t *host)
{
    return host->barriers ? 0 : host->speed * (is_crowded(host, host->granted) ? host->cpus : host->granted);
}

static uint32_t useful_slots(const pace_basis_t *basis, const host_t *host)
{
    if (!is_crowded(host, host->granted) || basis->all_power == 0)
        return host->granted;
    double fair_share = basis->undone * power_of(host) / basis->all_power;
    return fmin(host->granted, round(fmax(fair_share, host->cpus / basis->computing)));
}

// The time for a command, as a multiple of that for one alone on the fastest node.
static double slowdown_of(const pace_basis_t *basis, const host_t *host)
{
    double slots = useful_slots(basis, host);
    double crowding = host->cpus ? fmax(1, slots * basis->computing / host->cpus) : 1;
    return 1 - basis->computing + basis->computing * crowding * basis->fastest / host->speed;
}

// Busy slots count first, or an idle one would add a command to a node that already has its share.
static void mark_surplus(const pace_basis_t *basis, crew_t *crew, const host_t *host)
{
    uint32_t slots = useful_slots(basis, host), seen = 0;
    for (int is_busy = 1; is_busy >= 0; is_busy--)
        for (uint32_t task = 0; task < host->tasks; task++) {
            slot_t *slot = crew_slot(crew, host, task);
            if ((slot_running(slot) != NULL) == is_busy)
                crew_set_surplus(crew, slot, slot->is_granted && ++seen > slots);
        }
}

static void tell_of_host(const pace_basis_t *basis, crew_t *crew, const host_t *host)
{
    double speed = basis->least_slowdown / slowdown_of(basis, host);
    for (uint32_t task = 0; task < host->tasks; task++)
        dealer_set_speed(crew->dealer, crew_slot(crew, host, task) - crew->slots, speed);
    mark_surplus(basis, crew, host);
}

static bool has_moved(double value, double told)
{
    return fabs(value - told) > LEAST_PROGRESS * told;
}

void pace_review(pace_basis_t *told, crew_t *crew, double computing, double undone, bool keeps_all)
{
    bool may_change_crowding = told->may_crowd && (has_moved(crew->granted, told->granted) ||
                                                   (!keeps_all && has_moved(undone, told->undone)));
    if (told->computing > 0 && fabs(computing - told->computing) < LEAST_CHANGE && !may_change_crowding)
        return;
    *told = (pace_basis_t){computing, undone, crew->granted, .least_slowdown = INFINITY,
                           .may_crowd = told->may_crowd};

    const host_t *end = crew->hosts + crew->host_count;
    for (const host_t *host = crew->hosts; host < end; host++) {
        told->all_power += keeps_all ? 0 : power_of(host);
        told->fastest = fmax(told->fastest, host->speed);
    }
    for (const host_t *host = crew->hosts; host < end; host++)
        told->least_slowdown = fmin(told->least_slowdown, slowdown_of(told, host));
    for (const host_t *host = crew->hosts; host < end; host++)
        tell_of_host(told, crew, host);
}

void pace_note_gone(const pace_basis_t *told, crew_t *crew, const host_t *host)
{
    if (told->computing > 0 && is_crowded(host, host->tasks))
        tell_of_host(told, crew, host);
}

void pace_note_idle(const pace_basis_t *told, crew_t *crew, const host_t *host)
{
    if (told->computing > 0 && useful_slots(told, host) < host->granted)
        mark_surplus(told, crew, host);
}
