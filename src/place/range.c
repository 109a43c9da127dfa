// SPDX-License-Identifier: GPL-2.0-or-later
// Between nodes of one class more is better, so only one size for each class can be the best.
#include "place/range.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

bool place_has_range(const place_t *place)
{
    const place_job_t *job = &place->job;
    if (!job->has_flags || job->nodes <= job->min_nodes || job->spread || job->yields ||
        job->request.policy == PLACE_THRIFTY || job->request.policy == PLACE_BALANCED)
        return false;
    // "fast" goes by the sum of its tasks' speeds, to which any further task adds.
    return job->request.policy == PLACE_EVEN || job->request.comm_permille || job->is_fixed;
}

uint32_t place_size_up_to(const place_job_t *job, uint32_t nodes)
{
    while (nodes && nodes >= job->min_nodes && job->allows && !job->allows(job->sizes, nodes))
        nodes--;
    return nodes >= job->min_nodes ? nodes : 0;
}

// What a node adds to a job that grows with its nodes.
static uint32_t workers_on(const place_t *place, const place_node_t *node)
{
    return place->gpus == PLACE_GPUS_COUNT ? 1 : node->job_cpus;
}

// Of `count` nodes like the admitted ones, or with no `size` like the chosen ones.
static double pace_of(const place_t *place, const place_size_t *size, uint32_t count)
{
    uint32_t cpus_each = place->job.is_fixed ? (place->job.cpus + count - 1) / count : 0, nodes = 0;
    double slowest = INFINITY, workers = 0;
    EACH_NODE (node, place) {
        if (size ? !place_size_admits(size, node) : !node->chosen)
            continue;
        slowest = fmin(slowest, place_usable_with(place, node, MIN(cpus_each, node->room_cpus)));
        workers += workers_on(place, node);
        nodes++;
    }
    return place->job.is_fixed ? slowest : slowest * workers * count / nodes;
}

double place_pace_of_chosen(const place_t *place)
{
    uint32_t count = 0;
    EACH_NODE (node, place)
        count += node->chosen;
    return count ? pace_of(place, NULL, count) : 0;
}

static int by_falling_count(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a < b) - (a > b);
}

static uint32_t most_on_leaves(const place_t *place, const place_size_t *size, uint32_t leaves)
{
    uint32_t *counts = calloc(place->leaves, sizeof *counts), nodes = 0;
    if (!counts)
        return 0;
    EACH_NODE (node, place)
        counts[node->leaf] += place_size_admits(size, node);
    qsort(counts, place->leaves, sizeof *counts, by_falling_count);
    for (uint32_t i = 0; i < leaves && i < place->leaves; i++)
        nodes += counts[i];
    free(counts);
    return nodes;
}

// How many of the admitted nodes the job could have together; 0 if they lack the CPUs.
static uint32_t most_admitted(const place_t *place, const place_size_t *size, const place_goal_t *most,
                              bool is_now)
{
    uint64_t nodes = 0, cpus = 0, best = 0, next_index = 0;
    EACH_NODE (node, place) {
        if (!place_size_admits(size, node))
            continue;
        if (place->job.contiguous && node->index != next_index)
            nodes = cpus = 0;
        next_index = node->index + 1;
        nodes++;
        cpus += is_now ? node->room_cpus : node->most_cpus;
        if (cpus >= place->job.cpus)
            best = MAX(best, nodes);
    }
    uint64_t together = best && most->leaves ? most_on_leaves(place, size, most->leaves) : best;
    return MIN(best, together);
}

static uint64_t first_tier_with_slower(const place_t *place, uint8_t class, uint64_t last_tier)
{
    EACH_NODE (node, place)
        if (node->in_pool && !node->required && node->class > class)
            last_tier = MIN(last_tier, node->tier);
    return last_tier;
}

static int by_falling_pace(const void *left, const void *right)
{
    const place_size_t *a = left, *b = right;
    return a->pace != b->pace ? (a->pace < b->pace) - (a->pace > b->pace) : a->class - b->class;
}

size_t place_list_sizes(const place_t *place, const place_goal_t *most, bool is_now, double to_beat,
                        place_size_t sizes[PLACE_CLASSES])
{
    uint32_t classes = 0;
    uint8_t slowest = 0;
    EACH_NODE (node, place) {
        classes |= (uint32_t)node->in_pool << node->class;
        if (node->chosen)
            slowest = MAX(slowest, node->class);
    }
    size_t count = 0;
    for (uint8_t class = 0; class < slowest; class ++) {
        if (!(classes >> class & 1))
            continue;
        place_size_t size = {.class = class,
                             .last_tier = first_tier_with_slower(place, class, most->last_tier)};
        uint32_t nodes = most_admitted(place, &size, most, is_now);
        size.nodes = place_size_up_to(&place->job, MIN(nodes, most->nodes - 1));
        size.pace = size.nodes ? pace_of(place, &size, size.nodes) : 0;
        if (size.pace > to_beat)
            sizes[count++] = size;
    }
    qsort(sizes, count, sizeof *sizes, by_falling_pace);
    return count;
}
