// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/shrinking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "sched/packing.h"
#include "sdwm/client/common.h"
#include "services/shrink/messages.h"

// A review visits every slot, so in a large job it does not follow each command's end.
static const double REVIEW_S_A_SLOT = 1e-6, NO_TIME_S = 1e-3;

struct shrinking {
    crew_t *crew;
    packing_node_t *nodes; // the job's own, ranked
    uint32_t count;
    uint8_t *spare, *told; // as in a `shrink_spare`
    size_t spare_bytes;
    bool has_dealt, has_told, has_barred;
    double due_s;
    double patient_until_s; // 0 until the last commands have come
    double each_s;          // as in a packing_patience_t
};

shrinking_t *shrinking_create(crew_t *crew)
{
    shrinking_t *shrinking = sdwm_need(calloc(1, sizeof *shrinking));
    shrinking->crew = crew;
    shrinking->nodes = sdwm_need(calloc(crew->host_count, sizeof *shrinking->nodes));
    for (uint32_t id = 0; id < crew->host_count; id++)
        if (!crew->hosts[id].is_lent)
            shrinking->nodes[shrinking->count++] =
                (packing_node_t){crew->hosts[id].speed, id, .is_home = id == 0};
    packing_rank(shrinking->nodes, shrinking->count);
    shrinking->spare_bytes = crew->host_count / 8 + 1;
    shrinking->spare = sdwm_need(calloc(shrinking->spare_bytes, 1));
    shrinking->told = sdwm_need(calloc(shrinking->spare_bytes, 1));
    return shrinking;
}

// Returns the time for which all have been busy with commands that have ended.
static double count_slots(shrinking_t *shrinking)
{
    double busy_s = 0;
    for (packing_node_t *node = shrinking->nodes; node < shrinking->nodes + shrinking->count; node++) {
        const host_t *host = &shrinking->crew->hosts[node->id];
        busy_s += host->busy_s;
        node->slots = host->barriers & ~BARRED_BY_SHRINKING ? 0 : host->alive;
        node->busy = 0;
        for (uint32_t task = 0; task < host->tasks; task++)
            node->busy += slot_running(crew_slot(shrinking->crew, host, task)) != NULL;
    }
    return busy_s;
}

// Returns when the next slot will be held up.
static double count_held_up(shrinking_t *shrinking, double now_s)
{
    double next_s = INFINITY;
    for (packing_node_t *node = shrinking->nodes; node < shrinking->nodes + shrinking->count; node++) {
        const host_t *host = &shrinking->crew->hosts[node->id];
        node->held_up = 0;
        for (uint32_t task = 0; task < host->tasks; task++) {
            const slot_t *slot = crew_slot(shrinking->crew, host, task);
            double from_s = slot_running(slot) ? slot->began_s + shrinking->each_s : INFINITY;
            if (from_s <= now_s)
                node->held_up++;
            else
                next_s = fmin(next_s, from_s);
        }
    }
    return next_s;
}

static void follow_verdicts(shrinking_t *shrinking)
{
    crew_t *crew = shrinking->crew;
    memset(shrinking->spare, 0, shrinking->spare_bytes);
    shrinking->has_barred = false;
    for (const packing_node_t *node = shrinking->nodes; node < shrinking->nodes + shrinking->count; node++) {
        bool is_barred = node->verdict != PACKING_OPEN;
        shrinking->has_barred |= is_barred;
        crew_bar(crew, &crew->hosts[node->id], BARRED_BY_SHRINKING, is_barred ? BARRED_BY_SHRINKING : 0);
        shrinking->spare[node->id / 8] |= (node->verdict == PACKING_SPARE && node->busy == 0) << node->id % 8;
    }
    if (shrinking->has_told && memcmp(shrinking->spare, shrinking->told, shrinking->spare_bytes) == 0)
        return;
    shrinking->has_told = true;
    memcpy(shrinking->told, shrinking->spare, shrinking->spare_bytes);
    crew->send(MSG(shrink_spare, {shrinking->told, shrinking->spare_bytes}));
}

double shrinking_review(shrinking_t *shrinking, uint64_t waiting, uint64_t ended)
{
    const crew_t *crew = shrinking->crew;
    // Of unlike commands, any may fit only one node.
    if (crew->asks && waiting > 0)
        waiting = UINT64_MAX;
    uint32_t most_busy = crew->asks ? UINT32_MAX : crew->most_busy;
    if (waiting > crew->slot_count && most_busy >= crew->slot_count && !shrinking->has_barred)
        return INFINITY;
    double now_s = clock_now_s(), pause_s = REVIEW_S_A_SLOT * crew->slot_count;
    if (now_s < shrinking->due_s)
        return shrinking->due_s;
    shrinking->due_s = pause_s < NO_TIME_S ? 0 : now_s + pause_s;
    double busy_s = count_slots(shrinking);
    if (!shrinking->patient_until_s && ended > 0 && waiting <= crew->slot_count) {
        packing_patience_t patience = packing_patience(busy_s / ended, now_s - crew->began_s);
        shrinking->patient_until_s = now_s + patience.total_s;
        shrinking->each_s = patience.each_s;
    }
    bool is_patient = waiting > 0 && now_s < shrinking->patient_until_s;
    double next_s = is_patient ? fmin(shrinking->patient_until_s, count_held_up(shrinking, now_s)) : INFINITY;
    packing_choose(shrinking->nodes, shrinking->count, (packing_demand_t){waiting, most_busy, is_patient});
    follow_verdicts(shrinking);
    return next_s;
}

// `held` marks the slots that this has closed.
static void set_held(crew_t *crew, const host_t *host, bool *held, bool is_held)
{
    for (uint32_t task = 0; task < host->tasks; task++) {
        slot_t *slot = crew_slot(crew, host, task);
        if (is_held ? slot->is_surplus : !held[slot - crew->slots])
            continue;
        held[slot - crew->slots] = is_held;
        crew_set_surplus(crew, slot, is_held);
    }
}

void shrinking_deal_first(shrinking_t *shrinking, double (*deal)(void *owner), void *owner)
{
    crew_t *crew = shrinking->crew;
    if (shrinking->has_dealt || crew->granted == 0)
        return;
    shrinking->has_dealt = true;
    bool *held = sdwm_need(calloc(crew->slot_count, sizeof *held));
    for (uint32_t i = 0; i < shrinking->count; i++)
        set_held(crew, &crew->hosts[shrinking->nodes[i].id], held, true);
    for (uint32_t i = 0; i < shrinking->count; i++) {
        set_held(crew, &crew->hosts[shrinking->nodes[i].id], held, false);
        deal(owner);
    }
    free(held);
}
