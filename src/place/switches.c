// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses switches before nodes, since an allocator that is given weights follows them across any switch.
#include <stdlib.h>

#include "place/shortlist.h"

// What one switch offers up to some rank.
typedef struct {
    uint32_t nodes, cpus;
    uint32_t better; // nodes before that rank
    uint16_t id;
    bool pinned; // the job must have one of its nodes
} offer_t;

typedef struct {
    place_t *place;
    uint32_t nodes;
    uint32_t first_rank; // of the last tier that the job needs; the admin wants all before it used
    bool by_pod;
    size_t count, allowed;
    offer_t *offers;
} search_t;

static uint16_t switch_of(const place_node_t *node, bool by_pod)
{
    return by_pod ? node->pod : node->leaf;
}

static int compare(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int by_size(const void *left, const void *right, void *by_cpus)
{
    const offer_t *a = left, *b = right;
    int nodes = compare(b->nodes, a->nodes), cpus = compare(b->cpus, a->cpus);
    int order = a->pinned != b->pinned ? b->pinned - a->pinned : *(bool *)by_cpus && cpus ? cpus : nodes;
    return order ? order : a->better != b->better ? compare(b->better, a->better) : compare(a->id, b->id);
}

static void collect_offers(search_t *search, uint32_t rank)
{
    for (size_t i = 0; i < search->count; i++)
        search->offers[i] = (offer_t){.id = i};
    EACH_NODE (node, search->place) {
        if (!place_is_within(node, rank))
            continue;
        offer_t *offer = &search->offers[switch_of(node, search->by_pod)];
        offer->nodes++;
        offer->cpus += node->room_cpus;
        offer->better += node->rank < rank;
        offer->pinned |= node->required || node->rank < search->first_rank;
    }
}

static bool holds_job(const search_t *search, uint64_t nodes, uint64_t cpus)
{
    return nodes >= search->nodes && cpus >= search->place->job.cpus;
}

// The last switch need not be a large one. As cons_tres does, leave those to larger jobs.
static void fit_last(search_t *search, size_t last, uint64_t nodes, uint64_t cpus)
{
    offer_t *best = &search->offers[last];
    for (const offer_t *offer = best + 1; !best->pinned && offer < search->offers + search->count; offer++)
        if (holds_job(search, nodes + offer->nodes, cpus + offer->cpus) &&
            (offer->better > best->better || (offer->better == best->better && offer->nodes < best->nodes)))
            *best = *offer;
}

// Puts first the switches to use up to this rank, and returns how many they are; 0 if too many are needed.
static size_t pick(search_t *search, uint32_t rank)
{
    collect_offers(search, rank);
    uint64_t nodes = 0, cpus = 0;
    for (size_t i = 0; i < search->count; i++) {
        nodes += search->offers[i].nodes;
        cpus += search->offers[i].cpus;
    }
    bool cpus_are_scarcer = search->place->job.cpus * nodes > search->nodes * cpus;
    qsort_r(search->offers, search->count, sizeof(offer_t), by_size, &cpus_are_scarcer);
    nodes = cpus = 0;
    for (size_t i = 0; i < search->allowed && i < search->count; i++) {
        const offer_t *offer = &search->offers[i];
        if (holds_job(search, nodes + offer->nodes, cpus + offer->cpus) &&
            (i + 1 == search->count || !offer[1].pinned)) {
            fit_last(search, i, nodes, cpus);
            return i + 1;
        }
        nodes += offer->nodes;
        cpus += offer->cpus;
    }
    return 0;
}

static bool confine_to(search_t *search, bool by_pod, size_t count, size_t allowed)
{
    if (!allowed || allowed >= count)
        return true;
    *search =
        (search_t){search->place, search->nodes, search->first_rank, by_pod, count, allowed, search->offers};
    uint32_t low = search->first_rank, high = low + PLACE_CLASSES - 1;
    if (!pick(search, high))
        return false;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (pick(search, middle))
            high = middle;
        else
            low = middle + 1;
    }
    uint8_t picked[(UINT16_MAX + 1) / 8] = {0};
    for (size_t i = pick(search, high); i-- > 0;)
        picked[search->offers[i].id / 8] |= 1 << search->offers[i].id % 8;
    EACH_NODE (node, search->place)
        node->in_scope &= picked[switch_of(node, by_pod) / 8] >> switch_of(node, by_pod) % 8 & 1;
    return true;
}

bool place_confine(place_t *place, const place_goal_t *goal)
{
    if (!goal->leaves)
        return true;
    uint32_t rank = place_sufficient_rank(place, goal->nodes);
    search_t search = {.place = place,
                       .nodes = goal->nodes,
                       .first_rank = rank - rank % PLACE_CLASSES,
                       .offers = calloc(place->leaves, sizeof(offer_t))};
    bool confined = search.offers && rank <= place->last_rank &&
                    confine_to(&search, true, place->pods, goal->pods < goal->leaves ? goal->pods : 0) &&
                    confine_to(&search, false, place->leaves, goal->leaves);
    free(search.offers);
    return confined;
}

static uint32_t count_chosen(const place_t *place, bool by_pod)
{
    uint8_t seen[(UINT16_MAX + 1) / 8] = {0};
    uint32_t count = 0;
    EACH_NODE (node, place) {
        uint16_t id = switch_of(node, by_pod);
        if (node->chosen && !(seen[id / 8] >> id % 8 & 1)) {
            seen[id / 8] |= 1 << id % 8;
            count++;
        }
    }
    return count;
}

void place_count_switches(const place_t *place, place_goal_t *got)
{
    got->leaves = place->leaves ? count_chosen(place, false) : 0;
    got->pods = place->leaves ? count_chosen(place, true) : 0;
}
