// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/need.h"

#include <math.h>
#include <stdlib.h>

enum {
    YEAR_S = 365 * 24 * 3600 // what Slurm plans with for a job that has no limit
};

static int by_kind(const void *left, const void *right)
{
    const replay_node_t *a = left, *b = right;
    if (a->cpus != b->cpus)
        return a->cpus - b->cpus;
    if (a->gpus != b->gpus)
        return a->gpus - b->gpus;
    if (a->partitions != b->partitions)
        return a->partitions < b->partitions ? -1 : 1;
    return (a->memory_mb > b->memory_mb) - (a->memory_mb < b->memory_mb);
}

bool replay_kinds_init(replay_kinds_t *kinds, const replay_cluster_t *cluster)
{
    *kinds = (replay_kinds_t){.nodes = calloc(cluster->node_count, sizeof *kinds->nodes),
                              .counts = calloc(cluster->node_count, sizeof *kinds->counts)};
    if (!kinds->nodes || !kinds->counts)
        return false;
    for (size_t i = 0; i < cluster->node_count; i++)
        kinds->nodes[i] = cluster->nodes[i];
    qsort(kinds->nodes, cluster->node_count, sizeof *kinds->nodes, by_kind);
    for (size_t i = 0; i < cluster->node_count; i++) {
        if (!kinds->count || by_kind(&kinds->nodes[kinds->count - 1], &kinds->nodes[i]) != 0)
            kinds->nodes[kinds->count++] = kinds->nodes[i];
        kinds->counts[kinds->count - 1]++;
    }
    return true;
}

void replay_kinds_free(replay_kinds_t *kinds)
{
    free(kinds->nodes);
    free(kinds->counts);
}

static uint16_t room_if_empty(const replay_node_t *node, const replay_need_t *need, uint64_t partitions)
{
    return node->partitions & partitions ? replay_room(need, node->cpus, replay_resources_of(node)) : 0;
}

// Takes the roomiest nodes first.
static bool fits_in(const replay_kinds_t *kinds, const replay_need_t *need, uint64_t partition)
{
    uint64_t nodes = 0, cpus = 0;
    for (uint32_t below = UINT32_MAX; nodes < need->nodes;) {
        uint64_t largest = 0, count = 0;
        for (size_t i = 0; i < kinds->count; i++) {
            uint16_t room = room_if_empty(&kinds->nodes[i], need, partition);
            if (room < largest || room >= below)
                continue;
            count = (room == largest ? count : 0) + (kinds->counts ? kinds->counts[i] : 1);
            largest = room;
            if (count >= need->nodes && room * (uint64_t)need->nodes >= need->cpus)
                return true;
        }
        if (!largest)
            return false;
        count = MIN(count, need->nodes - nodes);
        nodes += count;
        cpus += count * largest;
        below = largest;
    }
    return cpus >= need->cpus;
}

static uint64_t partitions_that_hold(const replay_kinds_t *kinds, const replay_need_t *need,
                                     uint64_t partitions)
{
    uint64_t holding = 0;
    for (; partitions; partitions &= partitions - 1)
        if (fits_in(kinds, need, partitions & -partitions))
            holding |= partitions & -partitions;
    return holding;
}

static replay_class_t class_of(const replay_kinds_t *kinds, const replay_need_t *need)
{
    if (need->nodes > 1)
        return REPLAY_SEVERAL_NODES;
    if (need->is_whole)
        return REPLAY_WHOLE_NODE;
    if (need->cpus == 1)
        return REPLAY_ONE_CPU;
    for (size_t i = 0; i < kinds->count; i++)
        if (kinds->nodes[i].cpus == need->cpus && room_if_empty(&kinds->nodes[i], need, need->partitions))
            return REPLAY_WHOLE_NODE;
    return REPLAY_PART_OF_NODE;
}

static replay_need_t unclassified_need(const replay_kinds_t *kinds, const replay_job_t *job)
{
    if (!job->nodes || job->cpus < job->nodes || (job->cpus - 1) / job->nodes >= UINT16_MAX)
        return (replay_need_t){0};
    uint16_t each = (job->cpus - 1) / job->nodes + 1;
    replay_need_t need = {.memory_mb = job->memory_mb,
                          .limit_s = job->limit_s < YEAR_S ? 60 * fmax(ceil(job->limit_s / 60), 1) : YEAR_S,
                          .nodes = job->nodes,
                          .cpus = job->cpus,
                          .least_cpus = each,
                          .most_cpus = job->nodes > 1 && !job->is_exclusive ? each : UINT16_MAX,
                          .gpus = job->gpus,
                          .is_whole = job->is_exclusive};
    need.partitions = partitions_that_hold(kinds, &need, job->partitions);
    if (need.partitions || job->nodes == 1)
        return need;
    need.is_uneven = true;
    need.least_cpus = 1;
    need.most_cpus = UINT16_MAX;
    need.partitions = partitions_that_hold(kinds, &need, job->partitions);
    return need;
}

replay_need_t replay_need_of(const replay_kinds_t *kinds, const replay_job_t *job)
{
    replay_need_t need = unclassified_need(kinds, job);
    need.class = class_of(kinds, &need);
    return need;
}

bool replay_fits(const replay_cluster_t *cluster, const replay_job_t *job)
{
    replay_kinds_t kinds = {.nodes = (replay_node_t *)cluster->nodes, .count = cluster->node_count};
    return unclassified_need(&kinds, job).partitions;
}

const char *replay_class_name(replay_class_t class)
{
    static const char *const names[REPLAY_CLASS_COUNT] = {"one CPU", "part of a node", "a whole node",
                                                          "several nodes"};
    return names[class];
}
