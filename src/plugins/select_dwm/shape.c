// SPDX-License-Identifier: GPL-2.0-or-later
#include "shape.h"

#include <math.h>

#include "gres.h"
#include "job_env.h"

static uint64_t part_of(uint64_t total, uint64_t parts)
{
    return (total + parts - 1) / parts;
}

place_shape_t shape_on(const job_record_t *job, uint32_t nodes)
{
    const job_details_t *details = job->details;
    uint32_t largest = job->part_ptr->max_cpu_cnt ? job->part_ptr->max_cpu_cnt : UINT16_MAX;
    nodes = MAX(MAX(nodes, 1), part_of(details->min_cpus, largest));
    uint64_t cpus = MIN(MAX(MAX(details->pn_min_cpus, 1), part_of(details->min_cpus, nodes)), UINT16_MAX);
    bool counts_memory = slurm_conf.select_type_param & MEMORY_IS_CONSUMED;
    uint64_t memory_mib = counts_memory ? MIN(details->pn_min_memory & ~MEM_PER_CPU, UINT32_MAX) : 0;
    if (details->pn_min_memory & MEM_PER_CPU)
        memory_mib *= cpus;
    double limit_s = job_env_allowed_s(job);
    return (place_shape_t){.each = {.memory_mib = MIN(memory_mib, UINT32_MAX),
                                    .cpus = cpus,
                                    .gpus = MIN(gres_gpus_wanted(job, nodes), UINT16_MAX)},
                           .nodes = nodes,
                           .limit_s = limit_s < UINT32_MAX ? fmax(limit_s, 1) : 0,
                           // A job that states no memory gets all of it.
                           .is_exclusive = takes_whole_nodes(details) || (counts_memory && !memory_mib)};
}

place_shape_t shape_of_parts(const job_record_t *job)
{
    const job_details_t *details = job->details;
    place_shape_t shape = shape_on(job, details->min_nodes);
    uint32_t parts = details->min_cpus / MAX(details->pn_min_cpus, 1);
    if (details->max_nodes)
        parts = MIN(parts, details->max_nodes);
    return shape.is_exclusive || parts <= shape.nodes ? shape : shape_on(job, parts);
}
