// SPDX-License-Identifier: GPL-2.0-or-later
#include "survey.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "components.h"
#include "gpus.h"
#include "job_env.h"
#include "table.h"
#include "topology.h"
#include "usage.h"
#include "wire/auth.h"

// By this time after a start of slurmctld, every running agent has reported.
static const double WARM_UP_S = 15;

// Above its weight, a tier says whether the node is outside a flexible reservation, or must boot.
static const uint64_t FLAGS_OF_TIER = ~(uint64_t)UINT32_MAX;

enum {
    MAX_NAMED_ABSENT = 1000
};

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

static bool is_asleep(const node_record_t *node)
{
    return IS_NODE_POWERED_DOWN(node) || IS_NODE_POWERING_DOWN(node);
}

// slurmctld has just worked out sched_weight for a start, but leaves it stale for a plan.
static uint64_t tier_of(const node_record_t *node, uint16_t mode)
{
    uint64_t tier = mode == SELECT_MODE_RUN_NOW ? node->sched_weight >> 8 : node->weight;
    // 22.05 gives all sleeping nodes one weight, which would let speed outrank Weight= among them.
    return is_asleep(node) ? 1ULL << 63 | (tier & FLAGS_OF_TIER) | node->weight : tier;
}

typedef struct {
    bitstr_t *bits;
    size_t size;
} set_t;

static set_t set_of(bitstr_t *bits)
{
    return (set_t){bits, bits ? bit_size(bits) : 0};
}

static bool has(set_t set, size_t index)
{
    return index < set.size && bit_test(set.bits, index);
}

static bool is_out_of_service(const node_record_t *node)
{
    return IS_NODE_DOWN(node) || IS_NODE_DRAIN(node) || IS_NODE_FAIL(node) || IS_NODE_FUTURE(node);
}

static place_absence_t absence_of(const node_record_t *node, set_t excluded)
{
    return has(excluded, node->index) ? PLACE_EXCLUDED
           : is_out_of_service(node)  ? PLACE_OUT_OF_SERVICE
           : IS_NODE_COMPLETING(node) ? PLACE_COMPLETING
                                      : PLACE_UNSUITED;
}

static void add_figures(const table_t *table, const node_record_t *record, wire_profile_t profile,
                        double now_s, place_node_t *node)
{
    const table_node_t *known = &table->nodes[node->index];
    bool fresh = wire_status_is_fresh(&known->status, now_s - known->reported_s);
    bool cannot_report = is_asleep(record) || IS_NODE_POWERING_UP(record);
    node->benchmark = table_benchmark(known, profile);
    node->speed = fresh || cannot_report || !isnan(known->stated_speed) ? node->benchmark : NAN;
    node->load = fresh ? known->status.load : NAN;
    node->owner = fresh ? known->status.owner : WIRE_NO_OWNER;
    node->is_measured = isnan(known->stated_speed);
    node->load_cpus = known->status.cpus;
    node->unheard = isnan(node->load) && !cannot_report && now_s - table->started_s < WARM_UP_S;
}

// On a large, full cluster, a look at each busy node would cost more than cons_tres's whole call. A floor
// needs that look, to learn whether DWM has any data at all.
static uint32_t count_left_out(set_t members, set_t offers, const place_t *place)
{
    if (place->job.floor > 0 || members.size <= MAX_NAMED_ABSENT || members.size != offers.size)
        return 0;
    uint32_t absent = bit_set_count(members.bits) - bit_overlap(members.bits, offers.bits);
    return absent > MAX_NAMED_ABSENT ? absent : 0;
}

// Only the explanation's percentages depend on this, so it may be a second old.
static float fastest_member(const part_record_t *partition, const table_t *table, wire_profile_t profile)
{
    static struct {
        const part_record_t *partition;
        wire_profile_t profile;
        time_t at;
        float speed;
    } last;
    if (last.partition == partition && last.profile == profile && last.at == time(NULL))
        return last.speed;
    last = (__typeof__(last)){partition, profile, time(NULL), 0};
    set_t members = set_of(partition->node_bitmap);
    for (size_t i = 0; i < table->count; i++)
        if (table->nodes[i].name && table_benchmark(&table->nodes[i], profile) > last.speed &&
            has(members, i))
            last.speed = table_benchmark(&table->nodes[i], profile);
    return last.speed;
}

static void describe_nodes(const steer_call_t *call, const table_t *table, const topology_t *topology,
                           place_t *place)
{
    const job_details_t *details = call->job->details;
    set_t members = set_of(call->job->part_ptr->node_bitmap), offers = set_of(call->nodes);
    set_t required = set_of(details->req_node_bitmap), excluded = set_of(details->exc_node_bitmap);
    need_t need = need_of(call);
    double now_s = wire_now_s();
    place->left_out = count_left_out(members, offers, place);
    float fastest =
        place->left_out ? fastest_member(call->job->part_ptr, table, place->job.request.profile) : 0;
    for (size_t i = 0; i < table->count; i++) {
        bool offered = has(offers, i);
        if (!offered && (place->left_out || !has(members, i)))
            continue;
        const node_record_t *record = node_record_table_ptr[i];
        if (!record || !table->nodes[i].name)
            continue;
        usage_t used = usage_of(record);
        uint16_t room = room_on(record, used, &need);
        place_absence_t absence = offered ? PLACE_UNSUITED : absence_of(record, excluded);
        place_node_t *node = &place->nodes[place->count++];
        *node = (place_node_t){.name = table->nodes[i].name,
                               .tier = tier_of(record, call->mode),
                               .index = i,
                               .leaf = topology->nodes ? topology->nodes[i].leaf : 0,
                               .pod = topology->nodes ? topology->nodes[i].pod : 0,
                               .busy_cpus = MIN(used.cpus, record->cpus_efctv),
                               .room_cpus = room,
                               .job_cpus = MIN(need.likely_cpus, room ? room : record->cpus_efctv),
                               .offered = call->nodes ? offered : absence == PLACE_UNSUITED,
                               .absence = absence,
                               .required = has(required, i),
                               .asleep = is_asleep(record)};
        add_figures(table, record, place->job.request.profile, now_s, node);
        if (place->gpus == PLACE_GPUS_COUNT)
            gpus_survey_node(call->job, table, now_s, place, node);
        fastest = node->benchmark > fastest ? node->benchmark : fastest;
    }
    if (place->gpus == PLACE_GPUS_COUNT)
        return;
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

// How long the job may run if it starts now.
static double allowed_s(const job_record_t *job)
{
    uint32_t minutes = job->time_limit != NO_VAL               ? job->time_limit
                       : job->part_ptr->default_time != NO_VAL ? job->part_ptr->default_time
                                                               : job->part_ptr->max_time;
    double limit_s = minutes && minutes < NO_VAL ? 60.0 * minutes : INFINITY;
    return job->deadline && job->deadline != NO_VAL ? fmin(limit_s, difftime(job->deadline, time(NULL)))
                                                    : limit_s;
}

static place_job_t describe_job(const steer_call_t *call, const conf_t *conf)
{
    const job_record_t *job = call->job;
    place_request_t request = job_env_request(job, conf);
    return (place_job_t){.request = request,
                         .nodes = MAX(call->min_nodes, call->wanted_nodes),
                         .cpus = job->details->min_cpus,
                         .floor = place_request_floor(&request, allowed_s(job)),
                         .runtime_floor = request.runtime_s / fmax(allowed_s(job), 1),
                         .contiguous = job->details->contiguous,
                         .spread = job->bit_flags & SPREAD_JOB,
                         .max_nodes = call->max_nodes,
                         .max_leaves = job->req_switch,
                         .one_node = call->max_nodes == 1 || (job->details->num_tasks == 1 &&
                                                              call->wanted_nodes <= 1 && !job->tres_per_job),
                         .plans_ahead = call->mode == SELECT_MODE_WILL_RUN && !call->preemptable &&
                                        !(job->bit_flags & TEST_NOW_ONLY)};
}

static void make_way_for_components(const job_record_t *job, const conf_t *conf, place_job_t *described)
{
    if (described->request.policy == PLACE_OFF)
        return;
    for (const job_record_t *rival = job; (rival = components_next_rival(job, rival));) {
        place_request_t request = job_env_request(rival, conf);
        if (request.policy != PLACE_OFF && place_request_floor(&request, allowed_s(rival)) > described->floor)
            described->request.policy = PLACE_THRIFTY;
        described->yields |= components_is_choosy(job, rival);
    }
}

bool survey_take(const steer_call_t *call, place_t *place)
{
    const job_record_t *job = call->job;
    if (!job->details || !job->part_ptr)
        return false;
    const topology_t *topology = topology_get();
    const table_t *table = table_lock();
    *place = (place_t){.job = describe_job(call, &table->conf),
                       .leaves = topology->leaves,
                       .pods = topology->pods,
                       .shape_unknown = topology->unknown || has_own_topology(job->part_ptr)};
    make_way_for_components(job, &table->conf, &place->job);
    bool taken = place->job.request.policy != PLACE_OFF &&
                 (call->mode != SELECT_MODE_TEST_ONLY || place->job.floor > 0) &&
                 table->count == (size_t)node_record_count &&
                 (!call->nodes || set_of(call->nodes).size >= table->count) && make_room(place, table->count);
    if (taken) {
        gpus_begin_survey(job, table, place);
        describe_nodes(call, table, topology, place);
    }
    table_unlock();
    if (taken && place->job.request.comm_permille && call->nodes && call->mode != SELECT_MODE_TEST_ONLY)
        place->network = topology_network(&table->conf);
    return taken;
}

bool survey_waiting(const job_record_t *job, place_t *place)
{
    uint32_t nodes = job->details ? MAX(job->details->min_nodes, 1) : 1;
    steer_call_t call = {.job = (job_record_t *)job,
                         .min_nodes = nodes,
                         .max_nodes = job->details ? job->details->max_nodes : 0,
                         .wanted_nodes = nodes,
                         .mode = SELECT_MODE_WILL_RUN};
    return survey_take(&call, place);
}
