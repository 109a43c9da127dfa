// SPDX-License-Identifier: GPL-2.0-or-later
// Only a start tells what the job gets on each node. A plan or a test is held to what its nodes have.
#include "fit.h"

#include <time.h>

#include "gres.h"

typedef struct {
    const steer_call_t *call;
    const place_t *place;
    const job_resources_t *held; // NULL unless the trial is for a start
    uint32_t tasks;              // 0 if the job does not say
    bool gres_sets_memory;
    fit_t fit;
} check_t;

// Slurm has two ways to say that a number is not set.
static uint32_t or_else(uint16_t number, uint32_t otherwise)
{
    return number && number != NO_VAL16 ? number : otherwise;
}

static void require(check_t *check, unsigned kind, uint64_t got, uint64_t wanted)
{
    if (got < wanted)
        check->fit.lacks |= kind;
}

static uint32_t cpus_on(const check_t *check, const place_node_t *node, size_t host)
{
    return takes_whole_nodes(check->call->job->details) ? node_record_table_ptr[node->index]->cpus_efctv
                                                        : check->held->cpus[host];
}

static bool counts_memory(const check_t *check)
{
    return check->held && check->held->memory_allocated && slurm_conf.select_type_param & MEMORY_IS_CONSUMED;
}

// Returns how many nodes are chosen.
static uint32_t check_nodes(check_t *check)
{
    uint32_t nodes = 0;
    for (size_t i = 0; i < check->place->count; i++) {
        nodes += check->place->nodes[i].chosen;
        require(check, FIT_NODES, check->place->nodes[i].chosen, check->place->nodes[i].required);
    }
    require(check, FIT_NODES, nodes, check->call->min_nodes);
    if (check->call->max_nodes)
        require(check, FIT_NODES, check->call->max_nodes, nodes);
    return nodes;
}

static void check_cpus(check_t *check)
{
    const job_details_t *details = check->call->job->details;
    uint32_t per_task = or_else(details->cpus_per_task, 1), per_node = or_else(details->ntasks_per_node, 0);
    // With too few tasks to fill each node, --ntasks-per-node is only a limit, though it has set pn_min_cpus.
    bool is_limit = check->tasks && check->tasks < (uint64_t)per_node * check->held->nhosts;
    uint32_t least = is_limit ? per_task : MAX(details->pn_min_cpus, MAX(per_node, 1) * per_task);
    uint64_t tasks = 0;
    for (size_t i = 0, host = 0; i < check->place->count; i++) {
        if (!check->place->nodes[i].chosen)
            continue;
        uint32_t cpus = cpus_on(check, &check->place->nodes[i], host++);
        require(check, FIT_NODE_CPUS, cpus, least);
        tasks += cpus / per_task;
    }
    require(check, FIT_TASKS, tasks, check->tasks);
}

static void check_memory(check_t *check, uint64_t pn_min_memory)
{
    const job_details_t *details = check->call->job->details;
    uint64_t each_mib = pn_min_memory & ~MEM_PER_CPU, total_mib = 0;
    for (size_t i = 0, host = 0; i < check->place->count; i++) {
        if (!check->place->nodes[i].chosen)
            continue;
        const node_record_t *node = node_record_table_ptr[check->place->nodes[i].index];
        uint64_t got_mib = check->held->memory_allocated[host++];
        require(check, FIT_MEMORY, got_mib, each_mib ? each_mib : node->real_memory - node->mem_spec_limit);
        total_mib += got_mib;
    }
    if (pn_min_memory & MEM_PER_CPU && !details->overcommit)
        require(check, FIT_MEMORY, total_mib, each_mib * check->tasks * or_else(details->cpus_per_task, 1));
}

// Slurm gives GRES for each socket on which the job has a core, and one CPU can be on only one.
static uint64_t least_on_node(const check_t *check, const gres_job_state_t *asked, size_t host)
{
    const multi_core_data_t *layout = check->call->job->details->mc_ptr;
    uint32_t sockets =
        check->held && layout ? MIN(or_else(layout->sockets_per_node, 1), check->held->cpus[host]) : 1;
    return MAX(asked->gres_per_node, asked->gres_per_socket * sockets);
}

static int check_gres(void *record, void *context)
{
    check_t *check = context;
    const gres_job_state_t *asked = gres_asked(record);
    if (!asked)
        return 0;
    check->gres_sets_memory |= asked->mem_per_gres || asked->def_mem_per_gres;
    unsigned earlier = check->fit.lacks;
    uint64_t total = 0;
    for (size_t i = 0, host = 0; i < check->place->count; i++) {
        const place_node_t *node = &check->place->nodes[i];
        if (!node->chosen)
            continue;
        uint64_t got = check->held
                           ? gres_selected(record, node->index)
                           : gres_count(record, node_record_table_ptr[node->index], check->fit.starts_now);
        require(check, FIT_OTHER_GRES, got, least_on_node(check, asked, host));
        if (check->held)
            require(check, FIT_GRES_CPUS, cpus_on(check, node, host), got * or_else(asked->cpus_per_gres, 0));
        if (counts_memory(check))
            require(check, FIT_GRES_MEMORY, check->held->memory_allocated[host], got * asked->mem_per_gres);
        total += got;
        host++;
    }
    require(check, FIT_JOB_GRES, total, asked->gres_per_job);
    require(check, FIT_OTHER_GRES, total, asked->gres_per_task * check->tasks);
    if (check->fit.lacks & ~earlier & (FIT_JOB_GRES | FIT_OTHER_GRES))
        check->fit.gres = record;
    return 0;
}

fit_t fit_check(const steer_call_t *call, const place_t *place, uint64_t pn_min_memory)
{
    const job_record_t *job = call->job;
    bool preempts = call->preempted && *call->preempted;
    bool is_now = call->mode == SELECT_MODE_RUN_NOW ||
                  (call->mode == SELECT_MODE_WILL_RUN && !call->preemptable && job->start_time <= time(NULL));
    check_t check = {call, place, .tasks = job->details->num_tasks == NO_VAL ? 0 : job->details->num_tasks,
                     .fit.starts_now = is_now && !preempts};
    uint32_t nodes = check_nodes(&check);
    const job_resources_t *held = job->job_resrcs;
    // A job that preempts is placed again once its victims have gone.
    if (call->mode == SELECT_MODE_RUN_NOW && !preempts && held && held->cpus && held->nhosts == nodes)
        check.held = held;
    if (job->gres_list_req)
        list_for_each(job->gres_list_req, check_gres, &check);
    if (check.held && !job->details->overcommit)
        check_cpus(&check);
    if (counts_memory(&check) && !check.gres_sets_memory)
        check_memory(&check, pn_min_memory);
    return check.fit;
}

uint64_t fit_stock(const fit_t *fit, const steer_call_t *call, const place_node_t *node)
{
    bool only_free = fit->starts_now && call->mode == SELECT_MODE_RUN_NOW;
    if (fit->gres)
        return gres_count(fit->gres, node_record_table_ptr[node->index], only_free);
    return only_free ? node->room_cpus : node->most_cpus;
}
