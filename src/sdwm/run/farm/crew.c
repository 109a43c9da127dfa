// SPDX-License-Identifier: GPL-2.0-or-later
// The workers, and which of them fill the slots.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "sdwm/run/farm/farm.h"
#include "sdwm/run/run.h"

// For a dead worker's guard to kill what its command had started.
static const double GUARD_S = 0.5;

static void read_nodes(farm_t *farm, wire_reader_t *roster)
{
    farm->node_count = wire_get_u32(roster);
    farm->nodes = run_need(calloc(farm->node_count, sizeof *farm->nodes));
    bool speeds_are_known = true;
    for (node_t *node = farm->nodes; node < farm->nodes + farm->node_count; node++) {
        const char *name = wire_get_string(roster);
        // GNU parallel's name for this machine.
        node->name = run_need(strdup(farm->is_local ? ":" : name));
        node->first_worker = farm->worker_count;
        farm->worker_count += node->workers = wire_get_u32(roster);
        node->speed = wire_get_double(roster);
        node->cpus = wire_get_u32(roster);
        speeds_are_known &= node->speed > 0;
    }
    farm->step_began_s = clock_now_s() - wire_get_double(roster);
    farm->silence_s = wire_get_double(roster);
    farm->workers = run_need(calloc(farm->worker_count, sizeof *farm->workers));
    for (uint32_t i = 0; i < farm->node_count; i++) {
        node_t *node = &farm->nodes[i];
        node->speed = speeds_are_known ? node->speed : 1;
        for (uint32_t task = 0; task < node->workers; task++)
            farm->workers[node->first_worker + task].node = i;
    }
}

// Among equals, one task of each node before a second of any.
static int fastest_first(const void *left, const void *right, void *argument)
{
    const farm_t *farm = argument;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const node_t *of_a = &farm->nodes[farm->workers[a].node], *of_b = &farm->nodes[farm->workers[b].node];
    if (of_a->speed != of_b->speed)
        return of_a->speed > of_b->speed ? -1 : 1;
    if (a - of_a->first_worker != b - of_b->first_worker)
        return a - of_a->first_worker < b - of_b->first_worker ? -1 : 1;
    return a < b ? -1 : 1;
}

static void fill(farm_t *farm, slot_t *slot, worker_t *worker)
{
    slot->worker = worker;
    slot->is_surplus = false;
    worker->slot = slot;
    farm->filled_slots++;
    slot_node(farm, slot)->slots++;
    farm->power += slot_node(farm, slot)->speed;
}

static double speed_of(const char *host, void *argument)
{
    const farm_t *farm = argument;
    for (uint32_t i = 0; i < farm->node_count; i++)
        if (strcmp(farm->nodes[i].name, host) == 0)
            return farm->nodes[i].speed;
    return farm->power / farm->filled_slots;
}

void crew_enrol(farm_t *farm, wire_reader_t *roster)
{
    read_nodes(farm, roster);
    uint32_t wanted = farm->options->slots;
    farm->slot_count = wanted && wanted < farm->worker_count ? wanted : farm->worker_count;
    if (wanted > farm->worker_count && !farm->is_local)
        run_say("-j %u is more than the step's %u tasks; ask Slurm for more, as with --ntasks", wanted,
                farm->worker_count);
    uint32_t *order = run_need(calloc(farm->worker_count, sizeof *order));
    for (uint32_t i = 0; i < farm->worker_count; i++)
        order[i] = i;
    qsort_r(order, farm->worker_count, sizeof *order, fastest_first, farm);

    farm->slots = run_need(calloc(farm->slot_count, sizeof *farm->slots));
    sched_node_t *speeds = run_need(calloc(farm->slot_count, sizeof *speeds));
    for (uint32_t i = 0; i < farm->slot_count; i++) {
        STAILQ_INIT(&farm->slots[i].runs);
        fill(farm, &farm->slots[i], &farm->workers[order[i]]);
        speeds[i] = (sched_node_t){1, slot_node(farm, &farm->slots[i])->speed};
    }
    farm->sched = run_need(sched_create(speeds, farm->slot_count));
    farm->tickets = backlog_count(&farm->backlog);
    sched_begin(farm->sched, (sched_range_t){0, farm->tickets});
    sched_allow_copies(farm->sched, farm->options->speculate ? SCHED_COPY_SLOW : SCHED_COPY_NONE);
    if (farm->options->longest_first)
        backlog_order(&farm->backlog, &farm->past, speed_of, farm);
    history_free(&farm->past);
    free(speeds);
    free(order);
}

static double worth(const farm_t *farm, const worker_t *worker)
{
    const node_t *node = &farm->nodes[worker->node];
    return node_is_open(node) ? node->speed : 0;
}

static worker_t *best_spare(farm_t *farm)
{
    worker_t *best = NULL;
    for (uint32_t i = 0; farm->slot_count < farm->worker_count && i < farm->worker_count; i++) {
        worker_t *worker = &farm->workers[i];
        if (!worker->slot && !worker->is_lost && (!best || worth(farm, worker) > worth(farm, best)))
            best = worker;
    }
    return best;
}

static void open_or_close(farm_t *farm, slot_t *slot)
{
    if (slot_is_open(farm, slot)) {
        sched_set_slots(farm->sched, slot - farm->slots, 1);
        deal_ask(farm, slot);
    } else {
        sched_rest(farm->sched, slot - farm->slots);
    }
}

void crew_open_or_close(farm_t *farm, node_t *node)
{
    for (uint32_t task = 0; task < node->workers; task++)
        if (farm->workers[node->first_worker + task].slot)
            open_or_close(farm, farm->workers[node->first_worker + task].slot);
    farm->retries_have_news = true;
}

bool crew_has_workers(const farm_t *farm, const node_t *node)
{
    for (uint32_t task = 0; task < node->workers; task++)
        if (!farm->workers[node->first_worker + task].is_lost)
            return true;
    return false;
}

static void vacate(farm_t *farm, worker_t *worker, double hold_s, bool died)
{
    slot_t *slot = worker->slot;
    if (!slot)
        return;
    farm->filled_slots--;
    slot_node(farm, slot)->slots--;
    farm->power -= slot_node(farm, slot)->speed;
    replies_recall(farm, slot, hold_s, died);
    farm->retries_have_news = true;
    worker->slot = NULL;
    slot->worker = NULL;
    worker_t *spare = best_spare(farm);
    if (spare) {
        fill(farm, slot, spare);
        open_or_close(farm, slot);
    } else {
        sched_set_slots(farm->sched, slot - farm->slots, 0);
    }
}

bool crew_has_spare(farm_t *farm)
{
    const worker_t *spare = best_spare(farm);
    return spare && worth(farm, spare) > 0;
}

void crew_relieve(farm_t *farm, slot_t *slot)
{
    vacate(farm, slot->worker, 0, false);
}

// A signal that made it quit may be on its way to the others, who should not start its command first.
void crew_take_leave(farm_t *farm, worker_t *worker)
{
    worker->is_lost = true;
    vacate(farm, worker, GUARD_S, false);
}

// A node that is cut off, or whose broker has stalled, kills its commands at most half a period of silence
// after the root has given it up. The hold is a whole one.
void crew_lose(farm_t *farm, uint32_t node, uint32_t task)
{
    bool all = task == UINT32_MAX;
    worker_t *first = &farm->workers[farm->nodes[node].first_worker + (all ? 0 : task)];
    worker_t *end = first + (all ? farm->nodes[node].workers : 1);
    for (worker_t *worker = first; worker < end; worker++)
        worker->is_lost = true;
    for (worker_t *worker = first; worker < end; worker++)
        vacate(farm, worker, GUARD_S + (all ? farm->silence_s : 0), !all);
}
