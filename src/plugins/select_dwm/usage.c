// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm changes a job's record while it runs, so this keeps a copy of what it has counted for each job.
#include "usage.h"

#include <search.h>
#include <stdlib.h>

typedef struct {
    uint32_t node, cpus;
    uint64_t memory_mib;
} share_t;

typedef struct {
    const job_record_t *job; // a task of an array gets a new id when it starts, but keeps its record
    bool holds_cpus;
    size_t count;
    share_t shares[];
} holding_t;

static usage_t *nodes;
static size_t node_count;
static void *holdings;

static int by_job(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const holding_t *)left)->job, b = (uintptr_t)((const holding_t *)right)->job;
    return (a > b) - (a < b);
}

static holding_t *holding_of(const job_record_t *job)
{
    holding_t **found = (holding_t **)tfind(&(holding_t){.job = job}, &holdings, by_job);
    return found ? *found : NULL;
}

bool usage_reset(void)
{
    tdestroy(holdings, free);
    holdings = NULL;
    free(nodes);
    nodes = calloc(node_record_count + 1, sizeof *nodes);
    node_count = nodes ? node_record_count : 0;
    return nodes;
}

void usage_remove(const job_record_t *job)
{
    holding_t *holding = holding_of(job);
    if (!holding)
        return;
    for (const share_t *share = holding->shares; share < holding->shares + holding->count; share++) {
        nodes[share->node].cpus -= share->cpus;
        nodes[share->node].memory_mib -= share->memory_mib;
    }
    tdelete(holding, &holdings, by_job);
    free(holding);
}

static uint32_t cpus_held(const job_record_t *job, size_t index, size_t host)
{
    const node_record_t *node = node_record_table_ptr[index];
    uint32_t cpus = job->job_resrcs->cpus[host];
    return cpus && node && job->details && takes_whole_nodes(job->details) ? node->cpus_efctv : cpus;
}

void usage_set(const job_record_t *job, bool holds_cpus)
{
    usage_remove(job);
    const job_resources_t *held = job->job_resrcs;
    if (!held || !held->node_bitmap || !held->cpus)
        return;
    holding_t *holding = malloc(sizeof *holding + held->nhosts * sizeof(share_t));
    if (!holding)
        return;
    *holding = (holding_t){job, holds_cpus, 0};
    if (!tsearch(holding, &holdings, by_job)) {
        free(holding);
        return;
    }
    size_t end = MIN(node_count, MIN((size_t)node_record_count, (size_t)bit_size(held->node_bitmap)));
    for (size_t i = 0; i < end && holding->count < held->nhosts; i++) {
        if (!bit_test(held->node_bitmap, i))
            continue;
        size_t host = holding->count++;
        share_t share = {i, holds_cpus ? cpus_held(job, i, host) : 0,
                         held->memory_allocated ? held->memory_allocated[host] : 0};
        holding->shares[host] = share;
        nodes[i].cpus += share.cpus;
        nodes[i].memory_mib += share.memory_mib;
    }
}

void usage_update(const job_record_t *job)
{
    const holding_t *holding = holding_of(job);
    if (holding)
        usage_set(job, holding->holds_cpus);
}

void usage_limit_memory(const job_record_t *job, uint64_t node_mib)
{
    holding_t *holding = holding_of(job);
    for (size_t host = 0; holding && host < holding->count; host++) {
        share_t *share = &holding->shares[host];
        uint64_t freed_mib = share->memory_mib - MIN(share->memory_mib, node_mib);
        share->memory_mib -= freed_mib;
        nodes[share->node].memory_mib -= freed_mib;
    }
}

usage_t usage_of(const node_record_t *node)
{
    return node->index < node_count ? nodes[node->index] : (usage_t){0};
}
