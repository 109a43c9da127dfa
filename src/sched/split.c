// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/split.h"

#include <sys/param.h>

static uint64_t places(const capacity_node_t *nodes, uint32_t count, needs_t needs)
{
    uint64_t total = 0;
    for (uint32_t id = 0; id < count; id++)
        total += capacity_places(&nodes[id], needs);
    return total;
}

static uint32_t next_smaller(uint32_t gpu_parts)
{
    return gpu_parts > NEEDS_WHOLE_GPU
               ? gpu_parts - NEEDS_WHOLE_GPU
               : MIN(gpu_parts - 1, NEEDS_WHOLE_GPU / (NEEDS_WHOLE_GPU / gpu_parts + 1));
}

needs_t split_tasks(const capacity_node_t *nodes, uint32_t count, uint32_t slots)
{
    needs_t needs = {0};
    uint32_t with_gpus = 0, most_gpus = 0;
    uint64_t tasks = places(nodes, count, needs);
    for (uint32_t id = 0; id < count; id++) {
        needs.cpus = MAX(needs.cpus, nodes[id].cpus);
        most_gpus = MAX(most_gpus, nodes[id].gpus);
        with_gpus += nodes[id].gpus > 0;
    }
    uint64_t goal = MIN(slots, places(nodes, count, (needs_t){.cpus = 1}));
    if (goal <= tasks || (with_gpus > 0 && with_gpus < count))
        return (needs_t){0};
    while (places(nodes, count, needs) < goal)
        needs.cpus--;
    needs.gpu_parts = most_gpus * NEEDS_WHOLE_GPU;
    while (needs.gpu_parts > 1 && places(nodes, count, needs) < goal)
        needs.gpu_parts = next_smaller(needs.gpu_parts);
    return needs;
}
