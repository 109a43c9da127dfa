// SPDX-License-Identifier: GPL-2.0-or-later
// What a job needs of each node. A history does not say how its CPUs were spread, so they are spread evenly,
// as by --ntasks-per-node, unless only nodes of unlike sizes could hold them.
#ifndef DWM_REPLAY_NEED_H
#define DWM_REPLAY_NEED_H

#include <sys/param.h>

#include "place/demand.h"
#include "replay/replay.h"

typedef struct {
    uint64_t memory_mb;
    uint16_t cpus, gpus;
} replay_resources_t;

typedef struct {
    uint64_t partitions; // those of the job's that could hold it
    uint64_t memory_mb;
    uint32_t limit_s; // in whole minutes, as Slurm keeps it
    uint32_t nodes, cpus;
    uint16_t least_cpus, most_cpus, gpus;
    bool is_whole, is_uneven;
    uint8_t class;
} replay_need_t;

// The cluster's nodes, with those that are alike counted together.
typedef struct {
    replay_node_t *nodes;
    uint32_t *counts; // NULL if each stands for itself
    size_t count;
} replay_kinds_t;

bool replay_kinds_init(replay_kinds_t *kinds, const replay_cluster_t *cluster);
void replay_kinds_free(replay_kinds_t *kinds);

replay_need_t replay_need_of(const replay_kinds_t *kinds, const replay_job_t *job);

// How many CPUs the job could have on a node of `size` CPUs.
static inline uint16_t replay_room(const replay_need_t *need, uint16_t size, replay_resources_t unused)
{
    bool holds = (unused.cpus >= (need->is_whole ? MAX(size, need->least_cpus) : need->least_cpus)) &
                 (unused.memory_mb >= need->memory_mb) & (unused.gpus >= need->gpus);
    return holds * MIN(unused.cpus, need->most_cpus);
}

static inline replay_resources_t replay_resources_of(const replay_node_t *node)
{
    return (replay_resources_t){node->memory_mb, node->cpus, node->gpus};
}

static inline place_shape_t replay_shape_of(const replay_need_t *need)
{
    return (place_shape_t){.each = {.memory_mib = MIN(need->memory_mb, UINT32_MAX),
                                    .cpus = (need->cpus - 1) / need->nodes + 1,
                                    .gpus = need->gpus},
                           .nodes = need->nodes,
                           .limit_s = need->limit_s,
                           .is_exclusive = need->is_whole};
}

// Whether, in one partition, `harder` can start only where and when `need` can.
static inline bool replay_need_is_within(const replay_need_t *need, const replay_need_t *harder)
{
    return need->least_cpus <= harder->least_cpus && need->limit_s <= harder->limit_s &&
           need->nodes <= harder->nodes && need->memory_mb <= harder->memory_mb &&
           need->gpus <= harder->gpus && need->is_whole <= harder->is_whole && !need->is_uneven;
}

#endif
