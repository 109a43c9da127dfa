// SPDX-License-Identifier: GPL-2.0-or-later
// A row of nodes, and the simplest allocator that honours ranks, for testing the order of trials.
#ifndef DWM_TESTS_PLACE_FIXTURE_H
#define DWM_TESTS_PLACE_FIXTURE_H

#include <stdio.h>

#include "common/hostlist.h"
#include "place/place.h"
#include "unit.h"

enum {
    MAX_NODES = 512
};

static place_node_t nodes[MAX_NODES];
static place_t place;
static bool unfit[MAX_NODES]; // the allocator refuses these, whatever their hints say
static uint32_t min_nodes;
static unsigned trials, stock_trials, first_list;

static inline place_node_t *next_to_take(place_trial_t trial)
{
    place_node_t *best = NULL;
    for (place_node_t *node = nodes; node < nodes + place.count; node++) {
        if (!node->listed || node->chosen || !node->room_cpus || unfit[node - nodes])
            continue;
        if (node->required)
            return node;
        if (!best || (trial == PLACE_TRY_STOCK ? node->tier < best->tier : node->rank < best->rank))
            best = node;
    }
    return best;
}

static inline place_verdict_t allocate(void *context, place_trial_t trial)
{
    for (size_t i = 0; i < place.count; i++) {
        nodes[i].chosen = false;
        first_list += trials == 0 && nodes[i].listed;
    }
    trials++;
    stock_trials += trial == PLACE_TRY_STOCK;
    uint32_t taken = 0, cpus = 0, wanted = place.size ? place.size : place.job.nodes;
    for (place_node_t *node; (taken < wanted || cpus < place.job.cpus) && (node = next_to_take(trial));
         taken++) {
        node->chosen = true;
        cpus += node->room_cpus;
    }
    if (taken >= min_nodes && cpus >= place.job.cpus)
        return PLACE_STARTS;
    for (size_t i = 0; i < place.count; i++)
        nodes[i].chosen = false;
    return PLACE_FAILS;
}

// Idle nodes n1, n2... of two CPUs, and a job for `wanted` of them.
static inline void lay_out(uint32_t wanted, size_t count, const float *speeds)
{
    static char names[MAX_NODES][8];
    place = (place_t){.job = {.nodes = wanted, .min_nodes = wanted, .cpus = wanted},
                      .nodes = nodes,
                      .count = count,
                      .try = allocate};
    place.reference = NAN;
    for (size_t i = 0; i < count; i++) {
        snprintf(names[i], sizeof names[i], "n%u", (unsigned)(i + 1) % 1000);
        nodes[i] = (place_node_t){.name = names[i],
                                  .index = i,
                                  .speed = speeds[i],
                                  .benchmark = speeds[i],
                                  .load_cpus = 2,
                                  .room_cpus = 2,
                                  .most_cpus = 2,
                                  .job_cpus = 1,
                                  .offered = true};
        place.reference = fmax(place.reference, speeds[i]);
    }
    memset(unfit, 0, sizeof unfit);
    min_nodes = wanted;
    trials = stock_trials = first_list = 0;
}

#define LAY_OUT(wanted, ...)                                                                                 \
    lay_out(wanted, sizeof(float[]){__VA_ARGS__} / sizeof(float), (float[]){__VA_ARGS__})

static inline const char *choose(void)
{
    static wire_hostlist_t list;
    list = (wire_hostlist_t){0};
    place_choose(&place);
    for (size_t i = 0; i < place.count; i++)
        if (nodes[i].chosen)
            wire_hostlist_add(&list, nodes[i].name);
    return wire_hostlist_finish(&list);
}

#endif
