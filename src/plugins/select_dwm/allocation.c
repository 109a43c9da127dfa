// SPDX-License-Identifier: GPL-2.0-or-later
#include "allocation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "place/request.h"
#include "table.h"
#include "usage.h"

typedef struct {
    size_t host; // the node's position in the job
    uint32_t count;
    uint64_t set; // by Slurm's index; empty if Slurm does not know which they are
} held_gpus_t;

static int add_gpus(void *record, void *context)
{
    const gres_state_t *state = record;
    held_gpus_t *held = context;
    if (xsize(record) != sizeof *state || !state->gres_name || strcmp(state->gres_name, "gpu") != 0 ||
        !state->gres_data || xsize(state->gres_data) != sizeof(gres_job_state_t))
        return 0;
    const gres_job_state_t *gres = state->gres_data;
    if (held->host >= gres->node_cnt || !gres->gres_cnt_node_alloc)
        return 0;
    held->count += gres->gres_cnt_node_alloc[held->host];
    bitstr_t *bits = gres->gres_bit_alloc ? gres->gres_bit_alloc[held->host] : NULL;
    for (int i = 0; bits && i < MIN(bit_size(bits), WIRE_MAX_GPUS); i++)
        if (bit_test(bits, i))
            held->set |= UINT64_C(1) << i;
    return 0;
}

static void take_slowest_gpu(const table_node_t *known, uint64_t set, double now_s, wire_job_node_t *node)
{
    wire_gpus_t gpus;
    table_gpus(known, now_s, &gpus);
    wire_gpu_t slowest = {table_fastest_gpu(known), NAN};
    for (; set; set &= set - 1) {
        wire_gpu_t gpu = wire_gpu_at(&gpus, __builtin_ctzll(set));
        if (wire_gpu_usable(gpu) <= wire_gpu_usable(slowest))
            slowest = gpu;
    }
    node->speed = slowest.score;
    node->load = slowest.load;
    node->load_cpus = 1;
    node->other_cpus = 0;
    if (!wire_owner_needs_node(node->owner))
        node->owner = WIRE_NO_OWNER;
}

static wire_profile_t cpu_profile(const char *name)
{
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
        if (strcmp(name, wire_profile_name(profile)) == 0)
            return profile;
    return WIRE_PROFILE_MIXED;
}

static void describe_nodes(const job_record_t *job, const char *profile_name, const table_t *table,
                           wire_job_nodes_t *nodes)
{
    const job_resources_t *held = job->job_resrcs;
    wire_profile_t profile = cpu_profile(profile_name);
    bool gpus_count = strcmp(profile_name, PLACE_GPU_PROFILE) == 0;
    double now_s = clock_now_s();
    size_t end = MIN(table->count, MIN((size_t)node_record_count, (size_t)bit_size(held->node_bitmap)));
    for (size_t i = 0, next_host = 0; i < end && next_host < held->nhosts; i++) {
        if (!bit_test(held->node_bitmap, i))
            continue;
        size_t host = next_host++;
        const table_node_t *known = &table->nodes[i];
        if (!known->name || !node_record_table_ptr[i] || strlen(known->name) >= WIRE_JOB_NODE_MAX_NAME)
            continue;
        wire_status_t status = table_status(known, now_s);
        held_gpus_t gpus = {.host = host};
        if (job->gres_list_alloc)
            list_for_each(job->gres_list_alloc, add_gpus, &gpus);
        uint32_t cpus = held->cpus[host], busy_cpus = usage_of(node_record_table_ptr[i]).cpus;
        wire_job_node_t *node = &nodes->nodes[nodes->count++];
        *node = (wire_job_node_t){.speed = table_benchmark(known, profile),
                                  .load = status.load,
                                  .cpus = cpus,
                                  .gpus = gpus.count,
                                  .threads = node_record_table_ptr[i]->tpc,
                                  .step_cpus = held->cpus_used ? held->cpus_used[host] : 0,
                                  .load_cpus = status.cpus,
                                  .other_cpus = status.load > 0 ? busy_cpus - MIN(cpus, busy_cpus) : 0,
                                  .owner = status.owner};
        memcpy(node->name, known->name, strlen(known->name));
        if (gpus_count)
            take_slowest_gpu(known, gpus.set, now_s, node);
    }
}

static bool is_stated(uint16_t count)
{
    return count && count < NO_VAL16;
}

bool allocation_has_memory_per_node(const job_record_t *job)
{
    uint64_t memory = job->details->orig_pn_min_memory;
    return job->bit_flags & JOB_MEM_SET && memory && !(memory & MEM_PER_CPU);
}

// --mem and GRES are for a node, however many tasks share them.
static bool has_fixed_layout(const job_record_t *job)
{
    const job_details_t *details = job->details;
    if (!details || job->het_job_id || (job->gres_list_req && list_count(job->gres_list_req)))
        return true;
    const multi_core_data_t *cores = details->mc_ptr;
    return (details->task_dist && details->task_dist != SLURM_DIST_UNKNOWN) || details->overcommit ||
           job->bit_flags & SPREAD_JOB || is_stated(details->ntasks_per_node) ||
           (cores && is_stated(cores->ntasks_per_socket)) || allocation_has_memory_per_node(job);
}

bool allocation_describe(const job_record_t *job, const char *profile, wire_job_nodes_t *nodes)
{
    const job_resources_t *held = job->job_resrcs;
    *nodes = (wire_job_nodes_t){.job = job->job_id, .has_fixed_layout = has_fixed_layout(job)};
    if (!held || !held->node_bitmap || !held->cpus ||
        !(nodes->nodes = calloc(held->nhosts + 1, sizeof *nodes->nodes)))
        return false;
    describe_nodes(job, profile, table_lock(), nodes);
    table_unlock();
    return nodes->count;
}

// A negative result ends the search.
static int stop_at_step_of(void *record, void *srun_pid)
{
    const step_record_t *step = record;
    return xsize(record) == sizeof *step && step->state != JOB_PENDING &&
                   step->srun_pid == *(uint32_t *)srun_pid
               ? -1
               : 0;
}

bool allocation_has_step_of(const job_record_t *job, uint32_t srun_pid)
{
    return job->step_list && list_for_each(job->step_list, stop_at_step_of, &srun_pid) < 0;
}
