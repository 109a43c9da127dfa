// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/floors.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "sdwm/client/common.h"

// A slow node must take this much longer, since all lengths are guesses.
static const double MARGIN = 1.1;

struct floors {
    crew_t *crew;
    double longest, work, cpus; // the last two in all
    uint64_t noted;

    uint32_t host_count;
    uint32_t *order; // fastest first
    double all_cpus;
    double *running_work; // by host
    bool knows_running;
};

floors_t *floors_create(crew_t *crew)
{
    floors_t *floors = sdwm_need(malloc(sizeof *floors));
    *floors = (floors_t){.crew = crew, .longest = 1};
    return floors;
}

static double cpus_of(const job_t *job)
{
    return MAX(job->text.needs.cpus, 1);
}

static double length_of(const floors_t *floors, const job_t *job)
{
    if (job->estimate_s > 0)
        return job->estimate_s;
    return job->text.needs.time_s ? job->text.needs.time_s : floors->longest;
}

double floors_work(const floors_t *floors, const job_t *job)
{
    return length_of(floors, job) * cpus_of(job);
}

void floors_note(floors_t *floors, const job_t *job)
{
    floors->longest = fmax(floors->longest, length_of(floors, job));
    floors->work += floors_work(floors, job);
    floors->cpus += cpus_of(job);
    floors->noted++;
}

double floors_waiting_work(const floors_t *floors, const waiting_t *waiting)
{
    double estimate_s = waiting->backlog->estimate_s;
    return (estimate_s > 0 ? estimate_s * floors->cpus : waiting_count(waiting) * floors->work) /
           MAX(floors->noted, 1);
}

void floors_forget(floors_t *floors)
{
    floors->knows_running = false;
}

static int fastest_first(const void *left, const void *right, void *hosts)
{
    double a = ((const host_t *)hosts)[*(const uint32_t *)left].speed,
           b = ((const host_t *)hosts)[*(const uint32_t *)right].speed;
    return (a < b) - (a > b);
}

static void rank_hosts(floors_t *floors)
{
    const crew_t *crew = floors->crew;
    floors->host_count = crew->host_count;
    floors->order = sdwm_need(reallocarray(floors->order, crew->host_count, sizeof *floors->order));
    floors->running_work = sdwm_need(reallocarray(floors->running_work, crew->host_count, sizeof(double)));
    floors->knows_running = false;
    floors->all_cpus = 0;
    for (uint32_t id = 0; id < crew->host_count; id++) {
        floors->order[id] = id;
        floors->all_cpus += capacity_node(crew->fit.sizes, id)->cpus;
    }
    qsort_r(floors->order, crew->host_count, sizeof *floors->order, fastest_first, crew->hosts);
}

static void add_up_running(floors_t *floors)
{
    const crew_t *crew = floors->crew;
    memset(floors->running_work, 0, crew->host_count * sizeof(double));
    for (const slot_t *slot = crew->slots; slot < crew->slots + crew->slot_count; slot++)
        if (slot_running(slot))
            floors->running_work[slot->host - crew->hosts] += floors_work(floors, slot_running(slot));
    floors->knows_running = true;
}

// As a multiple of the time on the fastest node.
static double slowdown_of(const floors_t *floors, uint32_t id, double computing)
{
    const host_t *hosts = floors->crew->hosts;
    return 1 - computing + computing * hosts[floors->order[0]].speed / hosts[id].speed;
}

static uint32_t places_of(crew_t *crew, uint32_t id, needs_t needs)
{
    const host_t *host = &crew->hosts[id];
    if (host->barriers || !fit_suits_node(&crew->fit, needs, id))
        return 0;
    return needs.cpus ? capacity_places(capacity_node(crew->fit.sizes, id), needs) : host->alive;
}

double floors_of(floors_t *floors, const job_t *job, floors_basis_t basis, bool is_new)
{
    crew_t *crew = floors->crew;
    if (floors->host_count != crew->host_count)
        rank_hosts(floors);
    double length = length_of(floors, job), work = fmax(0, basis.unstarted_work - floors_work(floors, job));
    if (length * slowdown_of(floors, floors->order[crew->host_count - 1], basis.computing) <=
        MARGIN * (work / floors->all_cpus + length))
        return 0;
    if (!floors->knows_running)
        add_up_running(floors);
    double power = 0, speed = 0, end = INFINITY; // of the nodes so far; the second is their least
    for (uint32_t rank = 0; rank < crew->host_count; rank++) {
        uint32_t id = floors->order[rank], places = places_of(crew, id, job->text.needs);
        double slowdown = slowdown_of(floors, id, basis.computing);
        if (length * slowdown > MARGIN * end)
            return speed;
        if (places == 0 || !(is_new || floors->running_work[id] > 0))
            continue;
        work += floors->running_work[id];
        power += places * cpus_of(job) / slowdown;
        speed = crew->hosts[id].speed;
        end = work / power + length * slowdown;
    }
    return 0;
}
