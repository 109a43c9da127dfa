// SPDX-License-Identifier: GPL-2.0-or-later
#include "cores.h"

#include <stdlib.h>

#include "allocation.h"
#include "place/tasks.h"

struct cores {
    const job_record_t *job;
    uint32_t total_cpus;
    excluded_t *excluded;
    size_t count;
    place_share_t shares[];
};

static bool is_set(uint16_t number)
{
    return number && number < NO_VAL16;
}

// A job's GRES are laid out with its tasks, and it has all of a whole node in any case.
static bool leaves_layout_open(const job_record_t *job)
{
    const job_details_t *details = job->details;
    // srun adds this flag by itself under CR_Pack_Nodes.
    bool has_distribution = (details->task_dist & ~SLURM_DIST_PACK_NODES) != SLURM_DIST_UNKNOWN;
    return !has_distribution && !is_set(details->ntasks_per_node) && !details->overcommit &&
           !takes_whole_nodes(details) && details->mc_ptr && !is_set(details->mc_ptr->ntasks_per_socket) &&
           !job->gres_list_req && !(job->bit_flags & SPREAD_JOB) && !allocation_has_memory_per_node(job);
}

// A reservation may have some of the cores that no job has.
static uint16_t room_on(const steer_call_t *call, const place_node_t *node)
{
    const node_record_t *record = node_record_table_ptr[node->index];
    uint32_t reserved = 0;
    for (uint32_t core = 0; call->tail[0] && core < record->tot_cores; core++)
        reserved += excluded_has(call->tail[0], record, core) * record->tpc;
    uint32_t taken = MIN(node->busy_cpus + reserved, record->cpus_efctv);
    return MIN(node->room_cpus, record->cpus_efctv - taken);
}

static place_share_t share_on(const steer_call_t *call, const place_node_t *node, size_t host)
{
    const job_record_t *job = call->job;
    const multi_core_data_t *layout = job->details->mc_ptr;
    uint32_t threads = MAX(node_record_table_ptr[node->index]->tpc, 1);
    uint32_t asked = is_set(job->details->cpus_per_task) ? job->details->cpus_per_task : 1, used = threads;
    if (is_set(layout->threads_per_core))
        used = MIN(used, layout->threads_per_core);
    if (is_set(layout->ntasks_per_core))
        used = MIN(used, layout->ntasks_per_core * asked);
    // A core is not divided between jobs, so one that a node must have may as well be full.
    uint32_t least_cpus = MAX(job->details->pn_min_cpus, asked), least_cores = (least_cpus + used - 1) / used;
    return (place_share_t){.node = node,
                           .room_cpus = room_on(call, node),
                           .task_cpus = MIN((asked * threads + used - 1) / used, UINT16_MAX),
                           .least_tasks = MAX(least_cores * used / asked, (least_cpus + asked - 1) / asked),
                           .tasks = job->job_resrcs->tasks_per_node[host]};
}

// Returns false if the allocation is not of the chosen nodes, or not as their records describe them.
static bool list_shares(cores_t *cores, const steer_call_t *call, const place_t *place)
{
    const job_resources_t *held = cores->job->job_resrcs;
    int64_t core_count = 0;
    for (const place_node_t *node = place->nodes; node < place->nodes + place->count; node++) {
        if (!node->chosen)
            continue;
        if (cores->count == held->nhosts)
            return false;
        cores->shares[cores->count] = share_on(call, node, cores->count);
        cores->count++;
        core_count += node_record_table_ptr[node->index]->tot_cores;
    }
    return cores->count == held->nhosts && core_count == bit_size(held->core_bitmap);
}

cores_t *cores_create(const steer_call_t *call, const place_t *place)
{
    const job_record_t *job = call->job;
    const job_resources_t *held = job->job_resrcs;
    if (!held || held->nhosts < 2 || !held->tasks_per_node || !held->core_bitmap || !leaves_layout_open(job))
        return NULL;
    cores_t *cores = malloc(sizeof *cores + held->nhosts * sizeof(place_share_t));
    if (!cores)
        return NULL;
    *cores = (cores_t){.job = job, .total_cpus = job->total_cpus};
    if (list_shares(cores, call, place) && place_share_tasks(place, cores->shares, cores->count) &&
        (cores->excluded = excluded_copy(call->tail[0])))
        return cores;
    free(cores);
    return NULL;
}

void cores_destroy(cores_t *cores)
{
    excluded_free(cores->excluded);
    free(cores);
}

bool cores_set_aside(cores_t *cores)
{
    bitstr_t *held = cores->job->job_resrcs->core_bitmap;
    bool has_excess = false;
    int64_t first = 0;
    for (const place_share_t *share = cores->shares; share < cores->shares + cores->count; share++) {
        const node_record_t *node = node_record_table_ptr[share->node->index];
        uint32_t threads = MAX(node->tpc, 1), got = 0;
        uint32_t due = ((uint32_t)share->tasks * share->task_cpus + threads - 1) / threads;
        for (uint32_t core = 0; core < node->tot_cores; core++)
            got += bit_test(held, first + core);
        has_excess |= got > due;
        // Only the cores that the job has got are known to be free.
        for (uint32_t core = 0, kept = 0; got >= due && core < node->tot_cores; core++)
            if (!bit_test(held, first + core) || kept++ >= due)
                excluded_add(cores->excluded, node, core);
        first += node->tot_cores;
    }
    return has_excess;
}

bool cores_have_grown(const cores_t *cores)
{
    return cores->job->total_cpus > cores->total_cpus;
}

void *cores_excluded(cores_t *cores)
{
    return cores->excluded;
}
