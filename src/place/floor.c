// SPDX-License-Identifier: GPL-2.0-or-later
#include "place/floor.h"

#include <math.h>

#include "place/rank.h"

static const double BENCHMARK_ERROR = 0.1;
// Speeds are floats.
static const double ROUNDING = 1e-5;
// A node can stay busy, and so unmeasured, for weeks. A few such must not stop all of a large cluster's
// floors.
static const double NEGLIGIBLE_SHARE = 0.1;

float place_least_score(const place_t *place, float benchmark, bool is_measured)
{
    // A job must not be killed because a benchmark was lucky. The reference's own kind of node is the one on
    // which the run time was taken.
    bool is_in_doubt = is_measured && benchmark < (1 - PLACE_CLASS_WIDTH) * place->reference;
    double floor = is_in_doubt && place->job.floor > 0
                       ? fmax(place->job.floor, place->job.runtime_floor / (1 - BENCHMARK_ERROR))
                       : place->job.floor;
    return floor * place->reference * (1 - ROUNDING);
}

static float least_of(const place_t *place, const place_node_t *node)
{
    return place_least_score(place, node->benchmark, node->is_measured);
}

// Otherwise the first node to be measured would be 100%, however slow it is.
static bool awaits_reference(const place_t *place)
{
    size_t measured = 0, soon = 0, later = 0;
    EACH_NODE (node, place) {
        measured += !isnan(node->benchmark);
        soon += node->due == PLACE_DUE_SOON;
        later += node->due == PLACE_DUE_ONCE_IDLE;
    }
    return place->reference_may_rise && (soon || later > NEGLIGIBLE_SHARE * (measured + later));
}

bool place_is_too_slow(const place_t *place, const place_node_t *node, float usable)
{
    if (place->job.floor == 0)
        return false;
    if (isnan(node->speed))
        usable *= node->benchmark / place->neutral_speed;
    return place->awaits_reference || node->unheard || !(usable >= least_of(place, node));
}

void place_apply_floor(place_t *place)
{
    place->awaits_reference = place->job.floor > 0 && awaits_reference(place);
    EACH_NODE (node, place)
        node->too_slow = place_is_too_slow(place, node, node->usable);
}

// A node that was never measured may be of any speed, but none is faster than the fastest.
static bool might_meet_floor(const place_t *place, const place_node_t *node)
{
    if (place->reference_may_rise && place->job.floor * (1 - ROUNDING) > 1)
        return false;
    return !(node->benchmark < least_of(place, node));
}

bool place_waits_on_reports(const place_t *place)
{
    for (size_t i = 0; place->job.floor > 0 && i < place->count; i++) {
        const place_node_t *node = &place->nodes[i];
        if (node->too_slow && node->offered && node->room_cpus && might_meet_floor(place, node))
            return true;
    }
    return false;
}

void place_list_possible(place_t *place)
{
    EACH_NODE (node, place)
        node->listed = node->offered && !place->job.is_outnumbered && might_meet_floor(place, node);
}

size_t place_count_possible(const place_t *place, double floor)
{
    place_t other = *place;
    other.job = (place_job_t){.floor = floor};
    size_t count = 0;
    EACH_NODE (node, place)
        count += might_meet_floor(&other, node);
    return count;
}

bool place_is_eligible(const place_t *place, const place_node_t *node)
{
    bool is_barred = !node->offered && (node->absence == PLACE_EXCLUDED || node->absence == PLACE_BARRED);
    return !is_barred && node->most_cpus && (!place->job.one_node || node->most_cpus >= place->job.cpus);
}

typedef struct {
    uint64_t nodes, cpus;
    bool lacks_required;
} supply_t;

static void count_node(supply_t *supply, const place_node_t *node, bool counts)
{
    supply->nodes += counts;
    supply->cpus += counts ? node->most_cpus : 0;
    supply->lacks_required |= node->required && !counts;
}

static bool holds_job(const place_t *place, supply_t supply)
{
    return !supply.lacks_required && supply.nodes >= place->job.min_nodes && supply.cpus >= place->job.cpus;
}

place_outlook_t place_outlook(const place_t *place)
{
    if (place->job.floor == 0)
        return PLACE_WITHIN_REACH;
    supply_t eligible = {0}, possible = {0}, proven = {0};
    EACH_NODE (node, place) {
        bool is_eligible = place_is_eligible(place, node);
        count_node(&eligible, node, is_eligible);
        count_node(&possible, node, is_eligible && might_meet_floor(place, node));
        count_node(&proven, node, is_eligible && node->benchmark >= least_of(place, node));
    }
    if (!holds_job(place, eligible))
        return PLACE_WITHIN_REACH;
    if (!holds_job(place, possible) || place->job.is_outnumbered)
        return PLACE_OUT_OF_REACH;
    return place->awaits_reference || !holds_job(place, proven) ? PLACE_UNMEASURED : PLACE_WITHIN_REACH;
}
