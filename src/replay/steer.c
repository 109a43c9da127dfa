// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/steer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "place/place.h"

enum {
    MAX_ALL_DESCRIBED = 128,
    SAMPLE_SIZE = 48,
};

struct replay_steer {
    const replay_state_t *state;
    place_policy_t policy;
    replay_select_t *select;
    place_t place;
    place_demand_t demand;
    place_node_t *nodes, *idle;
    uint64_t *samples; // for each partition, the nodes that are described even if they have no room
    uint64_t *described;
    uint16_t *positions; // of each node in `nodes`
    const replay_call_t *call;
    replay_offer_t *offers, *listed;
    size_t offer_count;
    const replay_offer_t *taken; // in the last trial
};

static place_node_t describe_idle(const replay_node_t *node, uint32_t index)
{
    return (place_node_t){.name = node->name,
                          .tier = node->weight,
                          .index = index,
                          .size = {MIN(node->memory_mb, UINT32_MAX), node->cpus, node->gpus},
                          .speed = node->speed,
                          .benchmark = node->speed,
                          .load_cpus = node->cpus};
}

// Of a large partition, takes nodes at even steps.
static void take_sample(const replay_state_t *state, unsigned partition, uint64_t *sample)
{
    const uint64_t *members = replay_members(state, partition);
    size_t count = bits_count(members, state->words), seen = 0;
    size_t step = count <= MAX_ALL_DESCRIBED ? 1 : count / SAMPLE_SIZE | 1;
    EACH_BIT (index, w, state->words, members[w])
        if (seen++ % step == 0)
            bits_add(sample, index);
}

replay_steer_t *replay_steer_create(const replay_state_t *state, place_policy_t policy)
{
    size_t count = state->cluster->node_count;
    replay_steer_t *steer = malloc(sizeof *steer);
    if (!steer)
        return NULL;
    *steer = (replay_steer_t){.state = state,
                              .policy = policy,
                              .select = replay_select_create(count),
                              .nodes = calloc(count, sizeof *steer->nodes),
                              .idle = calloc(count, sizeof *steer->idle),
                              .samples = calloc(REPLAY_MAX_PARTITIONS * state->words, sizeof(uint64_t)),
                              .described = calloc(state->words, sizeof(uint64_t)),
                              .positions = calloc(count, sizeof *steer->positions),
                              .offers = calloc(count, sizeof *steer->offers),
                              .listed = calloc(count, sizeof *steer->listed)};
    if (!steer->select || !steer->nodes || !steer->idle || !steer->samples || !steer->described ||
        !steer->positions || !steer->offers || !steer->listed) {
        replay_steer_destroy(steer);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        steer->idle[i] = describe_idle(&state->cluster->nodes[i], i);
    for (unsigned partition = 0; partition < REPLAY_MAX_PARTITIONS; partition++)
        take_sample(state, partition, steer->samples + partition * state->words);
    return steer;
}

void replay_steer_destroy(replay_steer_t *steer)
{
    if (!steer)
        return;
    replay_select_destroy(steer->select);
    free(steer->nodes);
    free(steer->idle);
    free(steer->samples);
    free(steer->described);
    free(steer->positions);
    free(steer->offers);
    free(steer->listed);
    free(steer);
}

static const replay_need_t *need_of(const replay_steer_t *steer)
{
    return &steer->state->records[steer->call->job].need;
}

static void mark_chosen(replay_steer_t *steer, bool chosen)
{
    for (size_t i = 0; steer->taken && i < need_of(steer)->nodes; i++)
        steer->nodes[steer->positions[steer->taken[i].node]].chosen = chosen;
}

static place_verdict_t try_listed(void *context, place_trial_t trial)
{
    replay_steer_t *steer = context;
    bool is_now = steer->call->at_s == -INFINITY;
    size_t count = 0;
    for (size_t i = 0; i < steer->offer_count && (is_now || trial != PLACE_TRY_NOW); i++) {
        const place_node_t *node = &steer->nodes[steer->positions[steer->offers[i].node]];
        steer->listed[count] = steer->offers[i];
        if (trial != PLACE_TRY_STOCK)
            steer->listed[count].weight = node->rank;
        count += node->listed;
    }
    mark_chosen(steer, false);
    steer->taken = replay_select(steer->select, need_of(steer), steer->listed, count);
    mark_chosen(steer, true);
    steer->place.starts_at = is_now ? steer->state->now_s : steer->call->at_s;
    return !steer->taken ? PLACE_FAILS : is_now ? PLACE_STARTS : PLACE_OTHERWISE;
}

// As the plugin does, this spares `place` a look at every node of a large cluster that the job cannot have.
static void describe_nodes(replay_steer_t *steer)
{
    const replay_state_t *state = steer->state;
    const replay_need_t need = *need_of(steer);
    const uint64_t *members = replay_members(state, steer->call->partition), *offered = steer->call->offered;
    const uint64_t *sample = steer->samples + steer->call->partition * state->words;
    memcpy(steer->described, sample, state->words * sizeof *sample);
    for (size_t i = 0; i < steer->offer_count; i++)
        bits_add(steer->described, steer->offers[i].node);
    uint16_t likely_cpus = need.is_whole ? UINT16_MAX : (need.cpus - 1) / need.nodes + 1;
    place_node_t *node = steer->nodes;
    float fastest = 0;
    EACH_BIT (index, w, state->words, steer->described[w]) {
        const replay_host_t *host = &state->hosts[index];
        replay_resources_t all = replay_resources_of(&state->cluster->nodes[index]);
        uint16_t room = replay_room(&need, all.cpus, host->unused);
        *node = steer->idle[index];
        node->load = host->load;
        node->busy_memory_mib = MIN(all.memory_mb - host->unused.memory_mb, UINT32_MAX);
        node->busy_gpus = all.gpus - host->unused.gpus;
        node->busy_cpus = all.cpus - host->unused.cpus;
        node->room_cpus = room;
        node->most_cpus = replay_room(&need, all.cpus, all);
        node->job_cpus = MIN(likely_cpus, room ? room : all.cpus);
        node->offered = bits_has(offered, index);
        fastest = MAX(fastest, node->speed);
        steer->positions[index] = node++ - steer->nodes;
    }
    steer->place.nodes = steer->nodes;
    steer->place.count = node - steer->nodes;
    steer->place.left_out = bits_count(members, state->words) - steer->place.count;
    steer->place.reference = fastest;
}

static place_job_t describe_job(const replay_steer_t *steer)
{
    const replay_need_t *need = need_of(steer);
    return (place_job_t){.request = {.policy = steer->policy},
                         .shape = replay_shape_of(need),
                         .nodes = need->nodes,
                         .min_nodes = need->nodes,
                         .max_nodes = need->nodes,
                         .cpus = need->cpus,
                         .one_node = need->nodes == 1,
                         .plans_ahead = steer->call->is_plan};
}

static bool share_nodes(const replay_state_t *state, unsigned a, unsigned b)
{
    for (size_t w = 0; w < state->words; w++)
        if (replay_members(state, a)[w] & replay_members(state, b)[w])
            return true;
    return false;
}

static const place_demand_t *sum_demand(replay_steer_t *steer)
{
    const replay_state_t *state = steer->state;
    steer->demand.count = steer->demand.jobs = 0;
    for (unsigned other = 0; other < REPLAY_MAX_PARTITIONS; other++)
        if (state->demands[other].jobs && share_nodes(state, steer->call->partition, other))
            place_demand_add(&steer->demand, &state->demands[other]);
    return &steer->demand;
}

const replay_offer_t *replay_steer(replay_steer_t *steer, const replay_call_t *call)
{
    steer->call = call;
    const replay_need_t *need = need_of(steer);
    steer->offer_count =
        replay_list_offers(steer->state, need, call->offered, call->at_s, SIZE_MAX, steer->offers);
    if (steer->policy == PLACE_OFF || steer->offer_count <= need->nodes) // there is nothing to choose
        return replay_select(steer->select, need, steer->offers, steer->offer_count);
    if (need->is_uneven && !replay_select(steer->select, need, steer->offers, steer->offer_count))
        return NULL;
    steer->taken = NULL;
    steer->place = (place_t){.job = describe_job(steer), .try = try_listed, .context = steer};
    describe_nodes(steer);
    if (steer->policy == PLACE_BALANCED)
        steer->place.demand = sum_demand(steer);
    place_choose(&steer->place);
    return steer->taken;
}
