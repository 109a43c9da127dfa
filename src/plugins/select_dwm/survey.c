// SPDX-License-Identifier: GPL-2.0-or-later
#include "survey.h"

#include <math.h>
#include <stdlib.h>

#include "job_env.h"
#include "table.h"
#include "usage.h"
#include "wire/auth.h"

// What the job needs of each node.
typedef struct {
    bool whole;
    uint32_t least_cpus, most_cpus, likely_cpus;
    bool counts_memory;
    uint64_t node_mib, cpu_mib; // both 0: all the memory
} need_t;

static need_t need_of(const steer_call_t *call)
{
    const job_details_t *details = call->job->details;
    uint32_t per_task =
        details->cpus_per_task && details->cpus_per_task != NO_VAL16 ? details->cpus_per_task : 1;
    bool tasks_are_fixed = details->ntasks_per_node && details->ntasks_per_node != NO_VAL16;
    uint32_t nodes = MAX(call->wanted_nodes, 1);
    need_t need = {.whole = takes_whole_nodes(details),
                   .least_cpus = MAX(details->pn_min_cpus, 1),
                   .most_cpus = UINT16_MAX,
                   .counts_memory = slurm_conf.select_type_param & MEMORY_IS_CONSUMED};
    if (tasks_are_fixed && !details->overcommit)
        need.most_cpus = MAX(need.least_cpus, MIN(details->ntasks_per_node * per_task, UINT16_MAX));
    need.likely_cpus = need.whole ? UINT16_MAX : MAX(need.least_cpus, (details->min_cpus - 1) / nodes + 1);
    if (details->pn_min_memory & MEM_PER_CPU)
        need.cpu_mib = details->pn_min_memory & ~MEM_PER_CPU;
    else
        need.node_mib = details->pn_min_memory;
    return need;
}

static uint16_t room_on(const node_record_t *node, usage_t used, const need_t *need)
{
    uint64_t cpus = node->cpus_efctv - MIN(used.cpus, node->cpus_efctv);
    uint64_t memory_mib = node->real_memory - MIN(node->mem_spec_limit + used.memory_mib, node->real_memory);
    if (need->whole && used.cpus)
        return 0;
    if (need->counts_memory && need->cpu_mib)
        cpus = MIN(cpus, memory_mib / need->cpu_mib);
    else if (need->counts_memory && (need->node_mib ? memory_mib < need->node_mib : used.memory_mib > 0))
        return 0;
    return cpus < need->least_cpus ? 0 : MIN(cpus, need->most_cpus);
}

// slurmctld has just worked out sched_weight for a start, but leaves it stale for a plan.
static uint64_t tier_of(const node_record_t *node, uint16_t mode)
{
    if (mode == SELECT_MODE_RUN_NOW)
        return node->sched_weight >> 8;
    uint64_t asleep = IS_NODE_POWERED_DOWN(node) || IS_NODE_POWERING_DOWN(node);
    return asleep << 32 | node->weight;
}

static bool has(bitstr_t *bits, size_t count, size_t index)
{
    return bits && index < count && bit_test(bits, index);
}

static size_t size_of(bitstr_t *bits)
{
    return bits ? bit_size(bits) : 0;
}

static void describe_nodes(const steer_call_t *call, const table_t *table, place_t *place)
{
    bitstr_t *members = call->job->part_ptr->node_bitmap, *required = call->job->details->req_node_bitmap;
    size_t member_bits = size_of(members), required_bits = size_of(required);
    need_t need = need_of(call);
    double now_s = wire_now_s();
    float fastest = 0;
    for (size_t i = 0; i < table->count; i++) {
        const node_record_t *record = node_record_table_ptr[i];
        bool offered = bit_test(call->nodes, i);
        if (!record || !table->nodes[i].name || !(offered || has(members, member_bits, i)))
            continue;
        wire_status_t status = table_status(&table->nodes[i], now_s);
        usage_t used = usage_of(record);
        uint16_t room = room_on(record, used, &need);
        place_node_t *node = &place->nodes[place->count++];
        *node = (place_node_t){.name = table->nodes[i].name,
                               .tier = tier_of(record, call->mode),
                               .index = i,
                               .speed = status.speed[place->job.request.profile],
                               .load = status.load,
                               .load_cpus = status.cpus,
                               .busy_cpus = MIN(used.cpus, record->cpus_efctv),
                               .room_cpus = room,
                               .job_cpus = MIN(need.likely_cpus, room ? room : record->cpus_efctv),
                               .offered = offered,
                               .required = has(required, required_bits, i)};
        fastest = node->speed > fastest ? node->speed : fastest;
    }
    place->reference = !isnan(table->conf.reference_speed) ? table->conf.reference_speed
                       : fastest > 0                       ? fastest
                                                           : NAN;
}

static bool make_room(place_t *place, size_t count)
{
    static place_node_t *nodes;
    static size_t capacity;
    if (count > capacity) {
        free(nodes);
        nodes = calloc(count, sizeof *nodes);
        capacity = nodes ? count : 0;
    }
    place->nodes = nodes;
    return nodes;
}

bool survey_take(const steer_call_t *call, place_t *place)
{
    const job_record_t *job = call->job;
    if (!job->details || !job->part_ptr || call->mode == SELECT_MODE_TEST_ONLY)
        return false;
    const table_t *table = table_lock();
    *place = (place_t){.job = {.request = job_env_request(job, &table->conf),
                               .nodes = MAX(call->min_nodes, call->wanted_nodes),
                               .cpus = job->details->min_cpus,
                               .contiguous = job->details->contiguous,
                               .spread = job->bit_flags & SPREAD_JOB,
                               .plans_ahead = call->mode == SELECT_MODE_WILL_RUN && !call->preemptable &&
                                              !(job->bit_flags & TEST_NOW_ONLY)}};
    bool taken = place->job.request.policy != PLACE_OFF && table->count == (size_t)node_record_count &&
                 size_of(call->nodes) >= table->count && make_room(place, table->count);
    if (taken)
        describe_nodes(call, table, place);
    table_unlock();
    return taken;
}
