// SPDX-License-Identifier: GPL-2.0-or-later
#include "usage.h"

#include <stdlib.h>

static usage_t *nodes;
static size_t node_count;

bool usage_reset(void)
{
    free(nodes);
    nodes = calloc(node_record_count + 1, sizeof *nodes);
    node_count = nodes ? node_record_count : 0;
    return nodes;
}

static uint64_t changed(uint64_t held, uint64_t amount, bool add)
{
    return add ? held + amount : held - MIN(held, amount);
}

static void count(const job_record_t *job, bool add)
{
    const job_resources_t *held = job->job_resrcs;
    if (!held || !held->node_bitmap || !held->cpus)
        return;
    size_t end = MIN(node_count, MIN((size_t)node_record_count, (size_t)bit_size(held->node_bitmap)));
    for (size_t i = 0, host = 0; i < end && host < held->nhosts; i++) {
        if (!bit_test(held->node_bitmap, i))
            continue;
        const node_record_t *node = node_record_table_ptr[i];
        bool whole = node && job->details && takes_whole_nodes(job->details);
        nodes[i].cpus = changed(nodes[i].cpus, whole ? node->cpus_efctv : held->cpus[host], add);
        if (held->memory_allocated)
            nodes[i].memory_mib = changed(nodes[i].memory_mib, held->memory_allocated[host], add);
        host++;
    }
}

void usage_add(const job_record_t *job)
{
    count(job, true);
}

void usage_remove(const job_record_t *job)
{
    count(job, false);
}

usage_t usage_of(const node_record_t *node)
{
    if (node->index >= node_count)
        return (usage_t){0};
    if (node->run_job_cnt == 0 && node->sus_job_cnt == 0)
        nodes[node->index] = (usage_t){0};
    return nodes[node->index];
}
