// SPDX-License-Identifier: GPL-2.0-or-later
// This runs under slurmctld's locks for every job, so it sorts speeds by counting them.
#include "place/rank.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "place/balance.h"
#include "place/floor.h"

// A float's exponent and first six bits make a logarithmic scale with steps of about 1%.
enum {
    BIN_SHIFT = 17,
    FIRST_BIN = (127 - 20) << (23 - BIN_SHIFT),
    BINS = 31 << (23 - BIN_SHIFT),
};

static int bin_of(float speed)
{
    uint32_t bits;
    memcpy(&bits, &speed, sizeof bits);
    int bin = (int)(bits >> BIN_SHIFT) - FIRST_BIN;
    return bin < 0 ? 0 : bin < BINS ? bin : BINS - 1;
}

static float speed_of(int bin)
{
    uint32_t bits = (uint32_t)(bin + FIRST_BIN) << BIN_SHIFT;
    float speed;
    memcpy(&speed, &bits, sizeof speed);
    return speed;
}

static float median_speed(const place_t *place)
{
    uint32_t counts[BINS] = {0}, known = 0;
    int lowest = BINS;
    EACH_NODE (node, place) {
        if (!isnan(node->speed)) {
            int bin = bin_of(node->speed);
            lowest = bin < lowest ? bin : lowest;
            counts[bin]++;
            known++;
        }
    }
    float lower = NAN;
    for (uint32_t bin = lowest, seen = 0; bin < BINS; bin++) {
        seen += counts[bin];
        if (isnan(lower) && 2 * seen >= known)
            lower = speed_of(bin);
        if (2 * seen > known)
            return sqrtf(lower * speed_of(bin));
    }
    return NAN;
}

static bool is_slowed(const place_node_t *node)
{
    return node->load > 0 || wire_owner_needs_node(node->owner);
}

static float core_share(const place_node_t *node, uint32_t cpus)
{
    return wire_core_share(node->owner, node->load_cpus, node->load, node->busy_cpus + cpus);
}

bool place_rate(place_t *place)
{
    float median = median_speed(place);
    bool has_data = !isnan(median);
    place->neutral_speed = has_data ? median : 1;
    EACH_NODE (node, place) {
        node->usable = isnan(node->speed) ? place->neutral_speed : node->speed;
        if (is_slowed(node)) {
            node->usable *= core_share(node, node->job_cpus);
            has_data = true;
        }
    }
    place_apply_floor(place);
    return has_data;
}

float place_usable_with(const place_t *place, const place_node_t *node, uint32_t cpus)
{
    if (!is_slowed(node) || cpus <= node->job_cpus || place->gpus == PLACE_GPUS_COUNT)
        return node->usable;
    float usable = (isnan(node->speed) ? place->neutral_speed : node->speed) * core_share(node, cpus);
    return place_is_too_slow(place, node, usable) ? 0 : usable;
}

static void classify(place_t *place)
{
    uint8_t classes[BINS] = {0};
    int lowest = BINS, highest = 0;
    EACH_NODE (node, place) {
        int bin = bin_of(node->usable);
        lowest = bin < lowest ? bin : lowest;
        highest = bin > highest ? bin : highest;
        if (node->in_pool)
            classes[bin] = true;
    }
    int class = -1;
    float least = INFINITY;
    for (int bin = highest; bin >= lowest; bin--) {
        if (classes[bin] && speed_of(bin) < least && class + 1 < PLACE_CLASSES) {
            class += 1;
            least = speed_of(bin) * (1 - PLACE_CLASS_WIDTH);
        }
        classes[bin] = class < 0 ? 0 : class;
    }
    EACH_NODE (node, place)
        node->class = classes[bin_of(node->usable)];
}

typedef struct {
    uint64_t tier;
    uint32_t classes; // one bit for each that occurs
} tier_t;

static int by_tier(const void *left, const void *right)
{
    uint64_t a = ((const tier_t *)left)->tier, b = ((const tier_t *)right)->tier;
    return (a > b) - (a < b);
}

// Returns how many tiers the pool has. Neighbours mostly share one, which leaves little to sort.
static size_t list_tiers(const place_t *place, tier_t *tiers)
{
    size_t runs = 0, count = 0;
    EACH_NODE (node, place) {
        if (!node->in_pool)
            continue;
        if (runs == 0 || tiers[runs - 1].tier != node->tier)
            tiers[runs++] = (tier_t){.tier = node->tier};
        tiers[runs - 1].classes |= 1U << node->class;
    }
    qsort(tiers, runs, sizeof *tiers, by_tier);
    for (size_t i = 0; i < runs; i++) {
        if (count && tiers[count - 1].tier == tiers[i].tier)
            tiers[count - 1].classes |= tiers[i].classes;
        else
            tiers[count++] = tiers[i];
    }
    return count;
}

// Where all nodes are equally fast, no job can gain, and Slurm's own packing stands.
static bool has_unequal_nodes(const place_t *place)
{
    float least = INFINITY, most = 0;
    EACH_NODE (node, place) {
        least = node->usable < least ? node->usable : least;
        most = node->usable > most ? node->usable : most;
    }
    return least < most && speed_of(bin_of(least)) < speed_of(bin_of(most)) * (1 - PLACE_CLASS_WIDTH);
}

// What a node holds now says little about a start after its jobs have ended.
static bool has_full_nodes(const place_t *place)
{
    EACH_NODE (node, place)
        if (node->in_pool && !node->room_cpus)
            return true;
    return false;
}

static bool has_unequal_ranks(const place_t *place, tier_t *tiers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        tiers[i].classes = 0;
    EACH_NODE (node, place) {
        if (!node->in_pool)
            continue;
        uint32_t *orders = &tiers[node->rank / PLACE_CLASSES].classes;
        *orders |= 1U << node->rank % PLACE_CLASSES;
        if (*orders & (*orders - 1))
            return true;
    }
    return false;
}

bool place_rank(place_t *place)
{
    classify(place);
    tier_t *tiers = reallocarray(NULL, place->count + 1, sizeof *tiers);
    if (!tiers)
        return false;
    size_t count = list_tiers(place, tiers);
    bool differ = false;
    for (size_t i = 0; i < count; i++)
        differ |= __builtin_popcount(tiers[i].classes) > 1;

    const tier_t *tier = tiers;
    bool slowest_first = place->job.request.policy == PLACE_THRIFTY;
    EACH_NODE (node, place) {
        if (node->in_pool && tier->tier != node->tier)
            tier = bsearch(&(tier_t){.tier = node->tier}, tiers, count, sizeof *tiers, by_tier);
        uint32_t order = slowest_first ? PLACE_CLASSES - 1 - node->class : node->class;
        node->rank = node->in_pool ? (size_t)(tier - tiers) * PLACE_CLASSES + order : count * PLACE_CLASSES;
    }
    place->last_rank = count ? count * PLACE_CLASSES - 1 : 0;
    if (place->job.request.policy == PLACE_BALANCED && (differ || has_unequal_nodes(place)) &&
        !has_full_nodes(place) && place_balance(place, 0))
        differ = has_unequal_ranks(place, tiers, count);
    free(tiers);
    return differ;
}

void place_rank_evenly(place_t *place, uint32_t last_needed)
{
    uint8_t slowest = 0;
    EACH_NODE (node, place)
        if (node->in_pool && (node->rank <= last_needed || node->required) && node->class > slowest)
            slowest = node->class;
    if (place->job.request.policy == PLACE_BALANCED) {
        if (slowest)
            place_balance(place, slowest);
        return;
    }
    EACH_NODE (node, place)
        if (node->in_pool && node->class <= slowest)
            node->rank = node->rank - node->class + (slowest - node->class);
}
