// SPDX-License-Identifier: GPL-2.0-or-later
#include "place/demand.h"

#include <stddef.h>
#include <sys/param.h>

// A job counts about a third as much once so many others have followed it.
static const double HORIZON_JOBS = 2000;

enum {
    LONGEST_LIMIT_S = 7 * 86400, // a longer limit says little about a job's run time
};

// Sizes up to 1, 2, 3, 4, 6, 8, 12, 16... share a step, so that a common size of node ends one.
static uint32_t step_of(uint32_t size)
{
    if (size <= 2)
        return size;
    int octave = 31 - __builtin_clz(size - 1);
    return 2 * octave + 1 + ((size - 1) >> (octave - 1) & 1);
}

// Memory has steps of a factor of four, and only where it is large for the CPUs.
static uint32_t key_of(const place_shape_t *shape)
{
    uint32_t gib = shape->each.memory_mib / 1024;
    uint32_t memory = gib > 8U * shape->each.cpus ? (step_of(gib) + 3) / 4 : 0;
    return step_of(shape->each.cpus) | step_of(shape->each.gpus) << 8 | memory << 16 |
           (uint32_t)shape->is_exclusive << 24;
}

static place_kind_t *find(place_demand_t *demand, uint32_t key)
{
    for (place_kind_t *kind = demand->kinds; kind < demand->kinds + demand->count; kind++)
        if (kind->key == key)
            return kind;
    return NULL;
}

static place_kind_t *least_wanted(place_demand_t *demand)
{
    place_kind_t *least = demand->kinds;
    for (place_kind_t *kind = least + 1; kind < demand->kinds + demand->count; kind++)
        if (!kind->waiting_nodes != !least->waiting_nodes ? !kind->waiting_nodes : kind->work < least->work)
            least = kind;
    return least;
}

static void add_kind(place_demand_t *demand, const place_kind_t *more)
{
    place_kind_t *kind = find(demand, more->key);
    if (!kind) {
        *(demand->count < PLACE_MAX_KINDS ? &demand->kinds[demand->count++] : least_wanted(demand)) = *more;
        return;
    }
    kind->work += more->work;
    kind->waiting_nodes += more->waiting_nodes;
    double share = more->work / kind->work;
    kind->cpus += share * (more->cpus - kind->cpus);
    kind->gpus += share * (more->gpus - kind->gpus);
    kind->memory_mib += share * (more->memory_mib - kind->memory_mib);
    kind->nodes += share * (more->nodes - kind->nodes);
}

void place_demand_enter(place_demand_t *demand, const place_shape_t *shape)
{
    // The least work keeps a kind that is long gone from dividing by zero.
    for (place_kind_t *kind = demand->kinds; kind < demand->kinds + demand->count; kind++)
        kind->work = MAX(kind->work * (1 - 1 / HORIZON_JOBS), 1e-9);
    double cpus = MAX(shape->each.cpus, 1), nodes = MAX(shape->nodes, 1);
    double limit_s = shape->limit_s ? MIN(shape->limit_s, LONGEST_LIMIT_S) : LONGEST_LIMIT_S;
    add_kind(demand, &(place_kind_t){.key = key_of(shape),
                                     .waiting_nodes = shape->nodes,
                                     .work = cpus * nodes * limit_s,
                                     .cpus = cpus,
                                     .gpus = shape->each.gpus,
                                     .memory_mib = shape->each.memory_mib,
                                     .nodes = nodes,
                                     .is_exclusive = shape->is_exclusive});
    demand->jobs++;
}

void place_demand_leave(place_demand_t *demand, const place_shape_t *shape)
{
    place_kind_t *kind = find(demand, key_of(shape));
    if (kind)
        kind->waiting_nodes -= MIN(kind->waiting_nodes, shape->nodes);
}

void place_demand_add(place_demand_t *demand, const place_demand_t *other)
{
    for (const place_kind_t *kind = other->kinds; kind < other->kinds + other->count; kind++)
        add_kind(demand, kind);
    demand->jobs += other->jobs;
}
