// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/pace.h"

#include <math.h>

// Of the computing share, and as a part of the commands that are left or of the slots.
static const double LEAST_CHANGE = 0.02, LEAST_PROGRESS = 0.1;

static bool is_crowded(const host_t *host, uint32_t slots)
{
    return host->cpus > 0 && slots > host->cpus;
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

static uint32_t useful_slots(const pace_basis_t *basis, const host_t *host, double all_power)
{
    if (!is_crowded(host, host->granted) || all_power == 0)
        return host->granted;
    double fair_share = basis->undone * power_of(host) / all_power;
    return fmin(host->granted, round(fmax(fair_share, host->cpus / basis->computing)));
}

// The time for a command, as a multiple of that for one alone on the fastest node.
static double slowdown_of(const pace_basis_t *basis, const host_t *host, double all_power, double fastest)
{
    double slots = useful_slots(basis, host, all_power);
    double crowding = host->cpus ? fmax(1, slots * basis->computing / host->cpus) : 1;
    return 1 - basis->computing + basis->computing * crowding * fastest / host->speed;
}

static void tell_of_host(crew_t *crew, const host_t *host, uint32_t slots, double speed)
{
    for (uint32_t task = 0, seen = 0; task < host->tasks; task++) {
        slot_t *slot = crew_slot(crew, host, task);
        dealer_set_speed(crew->dealer, slot - crew->slots, speed);
        crew_set_surplus(crew, slot, slot->is_granted && ++seen > slots);
    }
}

void pace_review(pace_basis_t *told, crew_t *crew, double computing, double undone, bool keeps_all)
{
    if (fabs(computing - told->computing) < LEAST_CHANGE &&
        fabs(undone - told->undone) <= LEAST_PROGRESS * told->undone &&
        fabs(crew->granted - told->granted) <= LEAST_PROGRESS * told->granted && !told->has_lost_slot)
        return;
    *told = (pace_basis_t){computing, undone, crew->granted, false};

    const host_t *end = crew->hosts + crew->host_count;
    double all_power = 0, fastest = 0, least_slowdown = INFINITY;
    for (const host_t *host = crew->hosts; host < end; host++) {
        all_power += keeps_all ? 0 : power_of(host);
        fastest = fmax(fastest, host->speed);
    }
    for (const host_t *host = crew->hosts; host < end; host++)
        least_slowdown = fmin(least_slowdown, slowdown_of(told, host, all_power, fastest));
    for (const host_t *host = crew->hosts; host < end; host++)
        tell_of_host(crew, host, useful_slots(told, host, all_power),
                     least_slowdown / slowdown_of(told, host, all_power, fastest));
}
