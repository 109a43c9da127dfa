// SPDX-License-Identifier: GPL-2.0-or-later
#include "place/tasks.h"

#include <stdlib.h>

#include "place/rank.h"

static int by_node(const void *left, const void *right)
{
    const place_node_t *a = ((const place_share_t *)left)->node, *b = ((const place_share_t *)right)->node;
    return (a > b) - (a < b);
}

static int by_tier_and_class(const void *left, const void *right)
{
    const place_node_t *a = ((const place_share_t *)left)->node, *b = ((const place_share_t *)right)->node;
    if (a->tier != b->tier)
        return a->tier < b->tier ? -1 : 1;
    return a->class != b->class ? a->class - b->class : by_node(left, right);
}

// On a node with local load, each further task can slow all the others.
static bool has_room(const place_t *place, const place_share_t *share)
{
    uint32_t cpus = (share->tasks + 1) * share->task_cpus;
    return cpus <= share->room_cpus &&
           place_usable_with(place, share->node, cpus) > (1 - PLACE_CLASS_WIDTH) * share->node->usable;
}

static bool share_in_tier(const place_t *place, place_share_t *fast, place_share_t *slow)
{
    bool has_moved = false;
    while (fast->node->class < slow->node->class) {
        if (slow->tasks <= slow->least_tasks) {
            slow--;
        } else if (!has_room(place, fast)) {
            fast++;
        } else {
            slow->tasks--;
            fast->tasks++;
            has_moved = true;
        }
    }
    return has_moved;
}

bool place_share_tasks(const place_t *place, place_share_t *shares, size_t count)
{
    if (place->job.request.policy == PLACE_THRIFTY || place->outcome == PLACE_NO_DATA)
        return false;
    qsort(shares, count, sizeof *shares, by_tier_and_class);
    bool has_moved = false;
    for (size_t first = 0, last = 0; last < count; last++) {
        if (last + 1 < count && shares[last + 1].node->tier == shares[first].node->tier)
            continue;
        has_moved |= share_in_tier(place, &shares[first], &shares[last]);
        first = last + 1;
    }
    qsort(shares, count, sizeof *shares, by_node);
    return has_moved;
}
