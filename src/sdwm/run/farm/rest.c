// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/rest.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "sched/rules.h"
#include "sdwm/client/common.h"

static const double LOOK_S = 0.25;
enum {
    TOLD_EVICTIONS = 20
};

typedef struct {
    bool is_needed; // by its owner
    double rests_since_s;
} shared_t;

struct rest {
    crew_t *crew;
    const suspects_t *suspects;
    uint32_t needed, evictions;
    double evicted_s; // when a command first was, or 0
    double due_s;
    shared_t *nodes;
};

rest_t *rest_create(crew_t *crew, const suspects_t *suspects)
{
    rest_t *rest = sdwm_need(calloc(1, sizeof *rest));
    rest->nodes = sdwm_need(calloc(crew->host_count, sizeof *rest->nodes));
    rest->crew = crew;
    rest->suspects = suspects;
    return rest;
}

void rest_add_host(rest_t *rest)
{
    rest->nodes = sdwm_need(reallocarray(rest->nodes, rest->crew->host_count, sizeof *rest->nodes));
    rest->nodes[rest->crew->host_count - 1] = (shared_t){0};
}

// None rests if that would leave no node that works.
static void review(rest_t *rest)
{
    crew_t *crew = rest->crew;
    bool has_free_node = false;
    for (uint32_t id = 0; id < crew->host_count && !has_free_node; id++)
        has_free_node = !rest->nodes[id].is_needed && suspects_is_clear(rest->suspects, &crew->hosts[id]);
    for (uint32_t id = 0; id < crew->host_count; id++) {
        bool rests = has_free_node && rest->nodes[id].is_needed;
        if (rests && !(crew->hosts[id].barriers & BARRED_BY_OWNER))
            rest->nodes[id].rests_since_s = clock_now_s();
        crew_bar(crew, &crew->hosts[id], BARRED_BY_OWNER, rests ? BARRED_BY_OWNER : 0);
    }
}

void rest_note(rest_t *rest, const run_owner_t *news)
{
    if (news->is_needed == rest->nodes[news->node].is_needed)
        return;
    rest->needed += news->is_needed - rest->nodes[news->node].is_needed;
    rest->nodes[news->node].is_needed = news->is_needed;
    review(rest);
}

// An eviction also waits for as long as the earlier ones have lasted, or owners who come and go could keep a
// long command from ever being finished. With --speculate, a copy races the command instead.
static bool is_stuck(const rest_t *rest, const slot_t *slot, double now_s)
{
    const job_t *job = slot_running(slot);
    double rest_s = rest->nodes[slot->host - rest->crew->hosts].rests_since_s;
    double patience_s = rest->evicted_s ? fmax(rest_s, slot->began_s) - rest->evicted_s : 0;
    return job && slot->host->barriers & BARRED_BY_OWNER && !slot->is_evicted && job->holders == 1 &&
           rules_is_stuck(slot->began_s, rest_s, patience_s, now_s);
}

static void evict(rest_t *rest, slot_t *slot, double now_s)
{
    crew_evict(rest->crew, slot);
    if (!rest->evicted_s)
        rest->evicted_s = now_s;
    if (++rest->evictions <= TOLD_EVICTIONS)
        sdwm_say("command %" PRIu64
                 " gets almost no CPU while the owner of %s is busy, so it starts again elsewhere",
                 slot_running(slot)->text.number, slot->host->name);
}

static void evict_to_idle_slots(rest_t *rest, double now_s)
{
    slot_t *first = rest->crew->slots, *end = first + rest->crew->slot_count;
    uint32_t room = 0;
    for (const slot_t *slot = first; slot < end; slot++)
        room += slot->is_granted && !slot->host->barriers && STAILQ_EMPTY(&slot->attempts);
    for (slot_t *slot = first; slot < end && room > 0; slot++) {
        if (is_stuck(rest, slot, now_s)) {
            evict(rest, slot, now_s);
            room--;
        }
    }
}

typedef struct {
    uint32_t commands;
    needs_t needs; // of all together, but the time of the last
} load_t;

static load_t load_with(load_t load, needs_t needs)
{
    needs.cpus += load.needs.cpus;
    needs.mem_mib += load.needs.mem_mib;
    needs.gpu_parts += load.needs.gpu_parts;
    return (load_t){load.commands + 1, needs};
}

static bool take_room(crew_t *crew, load_t *loads, needs_t needs)
{
    for (uint32_t id = 0; id < crew->host_count; id++) {
        load_t load = load_with(loads[id], needs);
        if (!crew->hosts[id].barriers && load.commands <= crew->hosts[id].alive &&
            fit_suits_node(&crew->fit, load.needs, id)) {
            loads[id] = load;
            return true;
        }
    }
    return false;
}

// A run that asks holds no idle slots, so it goes by what its own commands leave of each node.
static void evict_to_room(rest_t *rest, double now_s)
{
    crew_t *crew = rest->crew;
    slot_t *end = crew->slots + crew->slot_count;
    load_t *loads = sdwm_need(calloc(crew->host_count, sizeof *loads));
    for (const slot_t *slot = crew->slots; slot < end; slot++) {
        load_t *load = &loads[slot->host - crew->hosts];
        if (slot_running(slot))
            *load = load_with(*load, slot_running(slot)->text.needs);
    }
    for (const slot_t *slot = crew->slots; slot < end; slot++)
        if (slot->is_evicted)
            take_room(crew, loads, slot_running(slot)->text.needs);
    for (slot_t *slot = crew->slots; slot < end; slot++)
        if (is_stuck(rest, slot, now_s) && take_room(crew, loads, slot_running(slot)->text.needs))
            evict(rest, slot, now_s);
    free(loads);
}

double rest_tend(rest_t *rest, bool may_start, bool has_waiting)
{
    crew_t *crew = rest->crew;
    double now_s = clock_now_s();
    if (rest->needed == 0 || now_s < rest->due_s)
        return rest->needed ? rest->due_s : INFINITY;
    review(rest);
    // With -j, the stuck commands may be all that can run, however many wait.
    if (may_start && (!has_waiting || crew->busy == crew->most_busy))
        (crew->asks ? evict_to_room : evict_to_idle_slots)(rest, now_s);
    return rest->due_s = now_s + LOOK_S;
}
