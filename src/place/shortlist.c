// SPDX-License-Identifier: GPL-2.0-or-later
#include "place/shortlist.h"

static bool continues_row(const place_t *place, const place_node_t *node, uint32_t rank)
{
    return node > place->nodes && place_is_within(node - 1, rank) && node[-1].index + 1 == node->index;
}

bool place_suffices(const place_t *place, uint32_t nodes_needed, uint32_t rank)
{
    uint64_t nodes = 0, cpus = 0;
    EACH_NODE (node, place) {
        if (place->job.contiguous && !continues_row(place, node, rank))
            nodes = cpus = 0;
        if (!place_is_within(node, rank))
            continue;
        cpus = place->job.one_node ? node->room_cpus : cpus + node->room_cpus;
        if (++nodes >= nodes_needed && cpus >= place->job.cpus)
            return true;
    }
    return false;
}

uint32_t place_sufficient_rank(const place_t *place, uint32_t nodes)
{
    uint32_t low = 0, high = place->last_rank + 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (place_suffices(place, nodes, middle))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

uint32_t place_fewest_woken(const place_t *place, uint32_t nodes)
{
    int64_t lacking_nodes = nodes, lacking_cpus = place->job.cpus, largest = 1;
    EACH_NODE (node, place) {
        if (node->in_pool && !node->asleep) {
            lacking_nodes--;
            lacking_cpus -= node->room_cpus;
        } else if (node->in_pool && node->room_cpus > largest) {
            largest = node->room_cpus;
        }
    }
    int64_t for_cpus = lacking_cpus > 0 ? (lacking_cpus - 1) / largest + 1 : 0;
    return lacking_nodes > for_cpus ? lacking_nodes : for_cpus;
}

size_t place_list_within(place_t *place, uint32_t rank)
{
    size_t listed = 0;
    EACH_NODE (node, place)
        listed += node->listed = node->offered && !node->too_slow && place_is_within(node, rank);
    return listed;
}

// A job that spreads takes every node that it is offered.
static void trim_list(place_t *place, uint32_t rank, size_t excess)
{
    for (place_node_t *node = place->nodes + place->count; excess && node-- > place->nodes;) {
        if (node->listed && node->rank == rank && !node->required) {
            node->listed = false;
            excess--;
        }
    }
}

typedef struct {
    const place_node_t *first;
    uint64_t nodes, cpus, ranks;
} row_t;

// Keeps the row of neighbours with the best mean rank among those that just hold the job.
static void keep_best_row(place_t *place, uint32_t nodes, uint32_t rank)
{
    row_t row = {0}, best = {0};
    EACH_NODE (node, place) {
        if (!node->listed)
            continue;
        if (!row.first || !continues_row(place, node, rank))
            row = (row_t){.first = node};
        row = (row_t){row.first, row.nodes + 1, row.cpus + node->room_cpus, row.ranks + node->rank};
        while (row.nodes > nodes && row.cpus - row.first->room_cpus >= place->job.cpus)
            row = (row_t){row.first + 1, row.nodes - 1, row.cpus - row.first->room_cpus,
                          row.ranks - row.first->rank};
        if (row.nodes >= nodes && row.cpus >= place->job.cpus &&
            (!best.first || row.ranks * best.nodes < best.ranks * row.nodes))
            best = row;
    }
    for (size_t i = 0; best.first && i < place->count; i++)
        place->nodes[i].listed &=
            place->nodes + i >= best.first && place->nodes + i < best.first + best.nodes;
}

size_t place_list_best(place_t *place, uint32_t nodes, uint32_t rank)
{
    size_t listed = place_list_within(place, rank);
    if (place->job.contiguous)
        keep_best_row(place, nodes, rank);
    else if (place->job.spread && listed > nodes)
        trim_list(place, rank, listed - nodes);
    return listed;
}
