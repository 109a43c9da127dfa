// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm replay: turns each past job into the work that it did, and the room that it needs on this cluster.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "conf/words.h"
#include "sdwm/admin/replay.h"

// The nodes that some jobs may use: a partition's, or all for jobs that name none.
typedef struct {
    const partition_info_t *partition; // or NULL
    uint64_t bit;
    uint16_t most_cpus; // on one node
    double mean_speed;  // of its CPUs
} pool_t;

// Partitions that have the same nodes share a bit, and those that no job names need none.
typedef struct {
    replay_site_t *site;
    pool_t *pools; // one for each partition, and then the one of all nodes
    int bits;
} pools_t;

static const char *nodes_of(const pool_t *pool)
{
    return pool->partition->nodes ? pool->partition->nodes : "";
}

// Returns false if the bits have run out.
static bool open_pool(pools_t *pools, pool_t *pool)
{
    replay_site_t *site = pools->site;
    for (const pool_t *other = pools->pools; pool->partition && other->partition && !pool->bit; other++)
        if (!strcmp(nodes_of(pool), nodes_of(other)))
            pool->bit = other->bit;
    if (!pool->bit && pools->bits == REPLAY_MAX_PARTITIONS)
        return false;
    if (!pool->bit)
        pool->bit = UINT64_C(1) << pools->bits++;
    if (pool->partition)
        replay_site_mark(site, pool->partition, pool->bit);
    double cpus = 0, speed_sum = 0;
    for (replay_node_t *node = site->nodes; node < site->nodes + site->cluster.node_count; node++) {
        if (!pool->partition)
            node->partitions |= pool->bit;
        if (!(node->partitions & pool->bit))
            continue;
        cpus += node->cpus;
        speed_sum += node->cpus * node->speed;
        if (node->cpus > pool->most_cpus)
            pool->most_cpus = node->cpus;
    }
    pool->mean_speed = cpus ? speed_sum / cpus : 1;
    return true;
}

// A job that has started names one partition. Of a list, the first that still exists counts.
static pool_t *find_pool(const pools_t *pools, const char *names)
{
    if (!*names)
        return &pools->pools[pools->site->partitions->record_count];
    for (size_t length; *names; names += length + (names[length] == ',')) {
        length = strcspn(names, ",");
        for (pool_t *pool = pools->pools; pool->partition; pool++)
            if (!strncmp(pool->partition->name, names, length) && !pool->partition->name[length])
                return pool;
    }
    return NULL;
}

// Where a job ran.
typedef struct {
    uint32_t nodes, cpus;
    double slowest, least_memory_mib;
    bool is_known; // the cluster still has all those nodes
} past_t;

static void add_node(past_t *past, const replay_node_t *node)
{
    past->nodes++;
    past->is_known &= node != NULL;
    if (node) {
        past->cpus += node->cpus;
        past->slowest = fmin(past->slowest, node->speed);
        past->least_memory_mib = fmin(past->least_memory_mib, (double)node->memory_mb);
    }
}

static past_t look_up(const replay_site_t *site, const char *node_list)
{
    past_t past = {.slowest = INFINITY, .least_memory_mib = INFINITY, .is_known = true};
    if (*node_list && !strpbrk(node_list, "[,")) {
        add_node(&past, replay_site_find(site, node_list));
        return past;
    }
    double count = *node_list ? conf_count_names(node_list) : 0;
    __auto_type list = count > 0 && count <= REPLAY_MAX_NODES ? slurm_hostlist_create(node_list) : NULL;
    if (!list)
        return (past_t){0};
    for (char *name; past.is_known && (name = slurm_hostlist_shift(list)); free(name))
        add_node(&past, replay_site_find(site, name));
    slurm_hostlist_destroy(list);
    past.nodes = (uint32_t)count;
    return past;
}

static double limit_s(const sacct_job_t *job, const partition_info_t *partition)
{
    if (job->is_unlimited)
        return INFINITY;
    if (job->limit_s)
        return job->limit_s;
    uint32_t minutes = !partition                          ? INFINITE
                       : partition->default_time != NO_VAL ? partition->default_time
                                                           : partition->max_time;
    return minutes && minutes < NO_VAL ? 60.0 * minutes : INFINITY;
}

// sacct does not show --exclusive. A job that held all of its nodes, and over twice the CPUs that it asked
// for, had it: whole cores alone would not explain that.
static bool was_exclusive(const sacct_job_t *job, const past_t *past)
{
    return past->is_known && job->cpus == past->cpus && job->asked_cpus && job->asked_cpus < job->cpus / 2.0;
}

// The mean can be more than a node had: sacct's --units rounds up, and --mem=0 takes all of unequal nodes.
static uint64_t memory_per_node_mib(const sacct_job_t *job, const past_t *past, double nodes)
{
    return (uint64_t)fmin(job->memory_mib / nodes, past->is_known ? past->least_memory_mib : INFINITY);
}

static replay_job_t convert(const sacct_job_t *job, const past_t *past, const pool_t *pool,
                            bool counts_memory)
{
    double nodes = job->nodes    ? job->nodes
                   : past->nodes ? past->nodes
                                 : ceil(job->cpus / fmax(pool->most_cpus, 1));
    bool is_exclusive = was_exclusive(job, past);
    return (replay_job_t){.submit_s = job->submit_s,
                          .work_s = job->elapsed_s * (past->is_known ? past->slowest : pool->mean_speed),
                          .limit_s = limit_s(job, pool->partition),
                          .partitions = pool->bit,
                          .memory_mb = counts_memory ? memory_per_node_mib(job, past, nodes) : 0,
                          .nodes = (uint32_t)nodes,
                          .cpus = (uint32_t)fmax(is_exclusive ? job->asked_cpus : job->cpus, nodes),
                          .gpus = (uint16_t)fmin(ceil(job->gpus / nodes), UINT16_MAX),
                          .is_exclusive =
                              is_exclusive || (pool->partition && pool->partition->max_share == 0)};
}

static bool add_job(const sacct_t *history, size_t origin, pools_t *pools, replay_workload_t *workload)
{
    const sacct_job_t *job = &history->jobs[origin];
    pool_t *pool = find_pool(pools, sacct_text(history, job->partition));
    if (!pool) {
        sacct_skip(&workload->homeless, sacct_text(history, job->id), job->line);
        return true;
    }
    if (!pool->bit && !open_pool(pools, pool)) {
        fprintf(stderr,
                "sdwm: the jobs use over %d partitions with different nodes; choose some with sacct's -r\n",
                REPLAY_MAX_PARTITIONS);
        return false;
    }
    past_t past = look_up(pools->site, sacct_text(history, job->node_list));
    replay_job_t converted = convert(job, &past, pool, pools->site->counts_memory);
    converted.submit_s -= history->jobs[0].submit_s;
    if (!replay_fits(&pools->site->cluster, &converted)) {
        sacct_skip(&workload->unfit, sacct_text(history, job->id), job->line);
        return true;
    }
    workload->jobs[workload->count++] = converted;
    workload->without_speed += !past.is_known;
    workload->without_partition += !pool->partition;
    workload->without_nodes += !job->nodes && !past.nodes;
    workload->without_limit += !job->limit_s && !job->is_unlimited;
    workload->without_memory += pools->site->counts_memory && !job->memory_mib;
    workload->timed_out += job->timed_out;
    workload->with_gpus += job->gpus > 0;
    return true;
}

bool replay_workload_make(const sacct_t *history, replay_site_t *site, replay_workload_t *workload)
{
    size_t partitions = site->partitions->record_count;
    *workload = (replay_workload_t){.jobs = calloc(history->count + 1, sizeof *workload->jobs)};
    pools_t pools = {.site = site, .pools = calloc(partitions + 1, sizeof *pools.pools)};
    bool is_made = workload->jobs && pools.pools;
    if (!is_made)
        fputs("sdwm: out of memory\n", stderr);
    for (size_t i = 0; is_made && i < partitions; i++)
        pools.pools[i].partition = &site->partitions->partition_array[i];
    for (size_t i = 0; is_made && i < history->count; i++)
        is_made = add_job(history, i, &pools, workload);
    free(pools.pools);
    return is_made;
}

void replay_workload_free(replay_workload_t *workload)
{
    free(workload->jobs);
}
