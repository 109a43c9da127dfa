// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/select.h"

#include <stdlib.h>

typedef struct {
    const replay_offer_t *first;
    uint32_t nodes, cpus, weight;
} row_t;

struct replay_select {
    row_t *rows;
    size_t row_count;
    replay_offer_t *taken, *roomier;
    const replay_need_t *need;
    uint32_t lacking_nodes;
    int64_t lacking_cpus;
};

replay_select_t *replay_select_create(size_t node_count)
{
    replay_select_t *select = calloc(1, sizeof *select);
    if (!select)
        return NULL;
    select->rows = calloc(node_count, sizeof *select->rows);
    select->taken = calloc(node_count, sizeof *select->taken);
    select->roomier = calloc(node_count, sizeof *select->roomier);
    if (select->rows && select->taken && select->roomier)
        return select;
    replay_select_destroy(select);
    return NULL;
}

void replay_select_destroy(replay_select_t *select)
{
    if (!select)
        return;
    free(select->rows);
    free(select->taken);
    free(select->roomier);
    free(select);
}

static void find_rows(replay_select_t *select, const replay_offer_t *offers, size_t count)
{
    select->row_count = 0;
    for (const replay_offer_t *offer = offers, *end = offers + count; offer < end;) {
        row_t row = {.first = offer, .weight = offer->weight};
        for (; offer < end && offer->node == row.first->node + row.nodes && offer->weight == row.weight;
             offer++) {
            row.nodes++;
            row.cpus += offer->cpus;
        }
        select->rows[select->row_count++] = row;
    }
}

static bool suffices(const replay_select_t *select, const row_t *row)
{
    return row->cpus >= select->lacking_cpus && row->nodes >= select->lacking_nodes;
}

static bool is_better(const replay_select_t *select, const row_t *row, const row_t *best)
{
    if (row->weight != best->weight)
        return row->weight < best->weight;
    if (!suffices(select, row))
        return row->cpus > best->cpus;
    return !suffices(select, best) || row->cpus < best->cpus;
}

// Returns NULL once all rows are used.
static row_t *best_row(replay_select_t *select)
{
    row_t *best = NULL;
    for (row_t *row = select->rows; row < select->rows + select->row_count; row++)
        if (row->nodes && (!best || is_better(select, row, best)))
            best = row;
    return best;
}

// Leaves their part of the job's CPUs for the nodes still to be taken.
static void take(replay_select_t *select, replay_offer_t offer)
{
    const replay_need_t *need = select->need;
    int64_t each = need->is_uneven ? 1 : need->cpus / need->nodes, others = --select->lacking_nodes;
    if (!need->is_whole)
        offer.cpus = MIN(offer.cpus, select->lacking_cpus - others * each);
    select->lacking_cpus -= offer.cpus;
    select->taken[need->nodes - 1 - others] = offer;
}

static void take_from(replay_select_t *select, const row_t *row)
{
    const replay_offer_t *end = row->first + row->nodes, *tightest = NULL;
    if (select->lacking_nodes > 1) {
        for (const replay_offer_t *offer = row->first; offer < end && select->lacking_nodes; offer++)
            if (select->lacking_nodes > 1 || offer->cpus >= select->lacking_cpus)
                take(select, *offer);
        return;
    }
    for (const replay_offer_t *offer = row->first; offer < end; offer++)
        if (offer->cpus >= select->lacking_cpus && (!tightest || offer->cpus < tightest->cpus))
            tightest = offer;
    if (tightest)
        take(select, *tightest);
}

static bool take_by_rows(replay_select_t *select, const replay_offer_t *offers, size_t count)
{
    select->lacking_nodes = select->need->nodes;
    select->lacking_cpus = select->need->cpus;
    find_rows(select, offers, count);
    for (row_t *row; select->lacking_nodes && (row = best_row(select)); row->nodes = 0)
        take_from(select, row);
    return !select->lacking_nodes;
}

// Leaves out the offers that have the fewest CPUs, as far as the job's count of nodes allows.
static size_t drop_smallest(replay_select_t *select, const replay_offer_t *offers, size_t count)
{
    uint16_t smallest = UINT16_MAX;
    for (size_t i = 0; i < count; i++)
        smallest = MIN(smallest, offers[i].cpus);
    size_t kept = 0, spare = count - select->need->nodes;
    for (size_t i = 0; i < count; i++)
        if (offers[i].cpus > smallest || i - kept == spare)
            select->roomier[kept++] = offers[i];
    return kept;
}

const replay_offer_t *replay_select(replay_select_t *select, const replay_need_t *need,
                                    const replay_offer_t *offers, size_t count)
{
    if (count < need->nodes)
        return NULL;
    select->need = need;
    // Small nodes can use up the job's count of nodes before it has its CPUs.
    while (!take_by_rows(select, offers, count)) {
        if (count == need->nodes)
            return NULL;
        count = drop_smallest(select, offers, count);
        offers = select->roomier;
    }
    return select->taken;
}
