// SPDX-License-Identifier: GPL-2.0-or-later
// An opening is room for one node's part of a job of some kind. Taking an opening costs that kind the more,
// the fewer are left against what it has lately asked for. Nodes that are alike are judged once, as a group.
#include "place/balance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "place/rank.h"

// What it costs a job to find no opening at all, in run times of the job that took the last.
static const double WAIT_COST = 6;
// The part of the time that a job loses on a slower node that is charged to the job that took its opening.
static const double SLOWDOWN_COST = 0.5;
// A kind's bursts are taken to need this part of its share of the cluster.
static const double BURST_SHARE = 0.05;
// A kind with less than this share of the work counts only in proportion, unless one of its jobs waits.
static const double COMMON_SHARE = 0.02;
// The part of the price that goes by the CPUs taken, since a job that breaks no opening still delays a new
// one.
static const double LINGER_COST = 0.7;
// Until so many jobs have been seen, one may yet come that needs all of the largest node.
static const double TRUSTED_JOBS = 200;
// Costs that differ by less than this are equal, and the fuller node goes first.
static const double COST_STEP = 0.04;

enum {
    GUESSES = 3, // for the nodes with the most CPUs, memory and GPUs
    MAX_RIVALS = PLACE_MAX_KINDS + GUESSES,
    EXACT_ORDERS = 12, // if there are more orders than a tier has ranks, the later ones share
};

typedef struct {
    place_resources_t size, free;
    uint16_t job_cpus;
    uint8_t class;
    bool is_short; // it lacks room for an equal part of the job
} state_t;

_Static_assert(sizeof(state_t) == 20, "states are compared as bytes, so they must have no padding");

typedef struct {
    state_t state;
    uint32_t nodes;
    uint8_t order;
    bool is_spared;
} group_t;

// A kind of job that needs more of a node than this job does.
typedef struct {
    place_resources_t each;
    bool is_exclusive, is_guess;
    double weight;               // from 0 to 1
    double needed, burst;        // how many openings it needs now, and how many more it may soon need
    double price[PLACE_CLASSES]; // of one opening
} rival_t;

typedef struct {
    place_t *place;
    group_t *groups;
    uint32_t *group_of; // for each of the place's nodes that is in the pool
    size_t group_count, rival_count, class_count;
    double speeds[PLACE_CLASSES];
    rival_t rivals[MAX_RIVALS];
} balance_t;

// Keeps the first three bits, which leaves few groups where jobs have taken all amounts.
static uint32_t round_down(uint32_t amount)
{
    int dropped = amount < 8 ? 0 : 29 - __builtin_clz(amount);
    return amount >> dropped << dropped;
}

static state_t state_of(const place_t *place, const place_node_t *node)
{
    uint32_t memory_mib = node->size.memory_mib - MIN(node->busy_memory_mib, node->size.memory_mib);
    return (state_t){.size = node->size,
                     .free = {.memory_mib = node->busy_memory_mib ? round_down(memory_mib) : memory_mib,
                              .cpus = node->size.cpus - MIN(node->busy_cpus, node->size.cpus),
                              .gpus = node->size.gpus - MIN(node->busy_gpus, node->size.gpus)},
                     .job_cpus = node->job_cpus,
                     .class = node->class,
                     .is_short = node->room_cpus < place->job.shape.each.cpus};
}

static uint32_t hash_of(const state_t *state)
{
    uint32_t words[sizeof *state / sizeof(uint32_t)], hash = 0;
    memcpy(words, state, sizeof words);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        hash = (hash ^ hash >> 15 ^ words[i]) * 0x9e3779b1U;
    return hash ^ hash >> 15;
}

// The table holds 1 + a group's number, and has more than `place->count` entries.
static void form_groups(balance_t *balance, uint32_t *table, size_t mask)
{
    EACH_NODE (node, balance->place) {
        if (!node->in_pool)
            continue;
        state_t state = state_of(balance->place, node);
        size_t at = hash_of(&state) & mask;
        while (table[at] && memcmp(&balance->groups[table[at] - 1].state, &state, sizeof state) != 0)
            at = (at + 1) & mask;
        if (!table[at]) {
            balance->groups[balance->group_count] = (group_t){.state = state};
            table[at] = ++balance->group_count;
        }
        balance->group_of[node - balance->place->nodes] = table[at] - 1;
        balance->groups[table[at] - 1].nodes++;
        balance->class_count = MAX(balance->class_count, node->class + 1U);
        if (node->usable > balance->speeds[node->class])
            balance->speeds[node->class] = node->usable;
    }
    for (size_t class = 0; class < balance->class_count; class ++)
        balance->speeds[class] = MAX(balance->speeds[class], 1e-6);
}

static bool holds(place_resources_t room, place_resources_t wanted)
{
    return room.cpus >= wanted.cpus && room.gpus >= wanted.gpus && room.memory_mib >= wanted.memory_mib;
}

static uint32_t count_openings(const rival_t *rival, place_resources_t size, place_resources_t free)
{
    if (!holds(free, rival->each))
        return 0;
    if (rival->is_exclusive)
        return free.cpus == size.cpus;
    uint32_t openings = free.cpus / rival->each.cpus;
    if (rival->each.gpus)
        openings = MIN(openings, (uint32_t)free.gpus / rival->each.gpus);
    return rival->each.memory_mib ? MIN(openings, free.memory_mib / rival->each.memory_mib) : openings;
}

static void add_rival(balance_t *balance, const rival_t *rival)
{
    const place_shape_t *own = &balance->place->job.shape;
    place_resources_t each = rival->each;
    // A little more memory does not make a job a larger one.
    each.memory_mib /= 2;
    if (rival->weight > 0 && each.cpus &&
        (!holds(own->each, each) || rival->is_exclusive > own->is_exclusive))
        balance->rivals[balance->rival_count++] = *rival;
}

static void list_kinds(balance_t *balance, const place_demand_t *demand, double cluster_cpus)
{
    double work = 0;
    for (const place_kind_t *kind = demand->kinds; kind < demand->kinds + demand->count; kind++)
        work += kind->work;
    for (const place_kind_t *kind = demand->kinds; kind < demand->kinds + demand->count; kind++) {
        double share = kind->work / work;
        add_rival(balance, &(rival_t){.each = {kind->memory_mib, lround(kind->cpus), lround(kind->gpus)},
                                      .is_exclusive = kind->is_exclusive,
                                      .weight = kind->waiting_nodes ? 1 : MIN(1, share / COMMON_SHARE),
                                      .needed = MAX(kind->waiting_nodes, kind->nodes),
                                      .burst = BURST_SHARE * share * cluster_cpus / kind->cpus});
    }
}

static void list_rivals(balance_t *balance)
{
    const place_t *place = balance->place;
    place_resources_t least = {UINT32_MAX, UINT16_MAX, UINT16_MAX}, most = {0};
    uint64_t cpus = 0;
    EACH_NODE (node, place) {
        place_resources_t size = node->size;
        least = (place_resources_t){MIN(least.memory_mib, size.memory_mib), MIN(least.cpus, size.cpus),
                                    MIN(least.gpus, size.gpus)};
        most = (place_resources_t){MAX(most.memory_mib, size.memory_mib), MAX(most.cpus, size.cpus),
                                   MAX(most.gpus, size.gpus)};
        cpus += size.cpus;
    }
    if (place->demand)
        list_kinds(balance, place->demand, (double)cpus * (place->count + place->left_out) / place->count);
    rival_t guess = {.is_exclusive = true,
                     .is_guess = true,
                     .weight = 1 - (place->demand ? place->demand->jobs / TRUSTED_JOBS : 0),
                     .needed = 1};
    const place_resources_t guesses[GUESSES] = {{.cpus = most.cpus},
                                                {.cpus = 1, .memory_mib = most.memory_mib / 4 * 3},
                                                {.cpus = 1, .gpus = most.gpus}};
    for (size_t i = 0; i < GUESSES; i++) {
        guess.each = guesses[i];
        if (!holds(least, guess.each) && !holds(place->job.shape.each, guess.each))
            add_rival(balance, &guess);
    }
}

// The chance that the rival will miss one of so many openings.
static double shortage(const rival_t *rival, double openings)
{
    return openings <= rival->needed ? 1
           : rival->burst > 0        ? exp((rival->needed - openings) / rival->burst)
                                     : 0;
}

// Without an opening of one class the rival takes one of the next, and after the last it waits.
static void set_prices(const balance_t *balance, rival_t *rival)
{
    double openings[PLACE_CLASSES] = {0};
    for (const group_t *group = balance->groups; group < balance->groups + balance->group_count; group++)
        openings[group->state.class] +=
            (double)group->nodes * count_openings(rival, group->state.size, group->state.free);
    double left = 0;
    for (size_t class = 0; class < balance->class_count; class ++)
        left += openings[class];
    double wait = WAIT_COST * shortage(rival, left), slowdown = 0, next_speed = 0;
    for (size_t class = balance->class_count; class -- > 0;) {
        double speed = balance->speeds[class];
        if (next_speed > 0 && openings[class] > 0 && !rival->is_guess)
            slowdown += SLOWDOWN_COST * shortage(rival, left) * (1 / next_speed - 1 / speed);
        rival->price[class] = rival->weight * (wait + slowdown * speed);
        next_speed = openings[class] > 0 ? speed : next_speed;
        left -= openings[class];
    }
}

// What the job would cost others on such a node, in its own run times.
static double harm_on(const balance_t *balance, const state_t *state)
{
    const place_shape_t *own = &balance->place->job.shape;
    place_resources_t free = state->free;
    uint16_t cpus = own->is_exclusive ? free.cpus : MIN(free.cpus, state->job_cpus);
    place_resources_t after = {free.memory_mib - MIN(free.memory_mib, own->each.memory_mib), free.cpus - cpus,
                               free.gpus - MIN(free.gpus, own->each.gpus)};
    double harm = 0;
    for (const rival_t *rival = balance->rivals; rival < balance->rivals + balance->rival_count; rival++) {
        if (!holds(state->size, rival->each))
            continue;
        double lost = count_openings(rival, state->size, free) - count_openings(rival, state->size, after);
        double share = (double)cpus / (rival->is_exclusive ? state->size.cpus : rival->each.cpus);
        double linger = rival->is_guess ? 0 : LINGER_COST;
        harm += rival->price[state->class] * ((1 - linger) * lost + linger * share);
    }
    return harm;
}

typedef struct {
    uint64_t key;
    group_t *group;
} entry_t;

static int by_key(const void *left, const void *right)
{
    uint64_t a = ((const entry_t *)left)->key, b = ((const entry_t *)right)->key;
    return (a > b) - (a < b);
}

// By cost; then the slowest that keeps the pace; then the tightest fit, or the most room if that is short.
static uint64_t key_of(const balance_t *balance, group_t *group, uint8_t pace)
{
    const state_t *state = &group->state;
    if (state->is_short && balance->place->job.one_node)
        return 1ULL << 63 | state->class;
    double harm = harm_on(balance, state);
    double cost = (1 + harm) * balance->speeds[0] / balance->speeds[MAX(state->class, pace)];
    group->is_spared = harm > COST_STEP;
    uint64_t key = (uint64_t)(log(cost) / COST_STEP + 0.5) << 8 | (uint8_t)(pace - MIN(state->class, pace));
    // Slower nodes than the job needs would set its pace, whatever they spare.
    key |= (uint64_t)(pace && state->class > pace) << 32;
    key = key << 1 | state->is_short;
    return key << 16 | (uint16_t)(state->is_short ? UINT16_MAX - state->free.cpus : state->free.cpus);
}

static void order_groups(balance_t *balance, entry_t *entries, uint8_t pace)
{
    size_t count = balance->group_count, orders = 0;
    for (size_t i = 0; i < count; i++)
        entries[i] = (entry_t){key_of(balance, &balance->groups[i], pace), &balance->groups[i]};
    qsort(entries, count, sizeof *entries, by_key);
    for (size_t i = 0; i < count; i++)
        orders += !i || entries[i].key != entries[i - 1].key;
    for (size_t i = 0, order = 0; i < count; i++) {
        order += i && entries[i].key != entries[i - 1].key;
        entries[i].group->order = orders <= PLACE_CLASSES || order < EXACT_ORDERS
                                      ? order
                                      : EXACT_ORDERS + (order - EXACT_ORDERS) *
                                                           (PLACE_CLASSES - EXACT_ORDERS) /
                                                           (orders - EXACT_ORDERS);
    }
}

bool place_balance(place_t *place, uint8_t pace)
{
    size_t table_size = 2;
    while (table_size <= place->count + place->count / 2)
        table_size *= 2;
    uint32_t *table = calloc(table_size, sizeof *table);
    entry_t *entries = reallocarray(NULL, place->count + 1, sizeof *entries);
    balance_t balance = {.place = place,
                         .groups = reallocarray(NULL, place->count + 1, sizeof(group_t)),
                         .group_of = reallocarray(NULL, place->count + 1, sizeof(uint32_t))};
    bool has_memory = table && entries && balance.groups && balance.group_of;
    if (has_memory)
        form_groups(&balance, table, table_size - 1);
    if (balance.group_count) {
        list_rivals(&balance);
        for (size_t i = 0; i < balance.rival_count; i++)
            set_prices(&balance, &balance.rivals[i]);
        order_groups(&balance, entries, pace);
        EACH_NODE (node, place) {
            if (!node->in_pool)
                continue;
            const group_t *group = &balance.groups[balance.group_of[node - place->nodes]];
            node->rank = node->rank - node->rank % PLACE_CLASSES + group->order;
            node->is_spared = group->is_spared;
        }
    }
    free(table);
    free(entries);
    free(balance.groups);
    free(balance.group_of);
    return has_memory;
}
