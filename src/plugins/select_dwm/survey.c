// SPDX-License-Identifier: GPL-2.0-or-later
#include "survey.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "common/clock.h"
#include "components.h"
#include "eligible.h"
#include "gpus.h"
#include "gres.h"
#include "job_env.h"
#include "queue.h"
#include "shape.h"
#include "table.h"
#include "topology.h"
#include "usage.h"

// By this time after a start of slurmctld, every running agent has reported.
static const double WARM_UP_S = 15;

// Nodes that start together get their first scores within this time of each other, also after a failed try.
static const double FIRST_SCORES_S = 15;

enum {
    MAX_NAMED_ABSENT = 1000,
    LOAD_BITS = 20, // enough to tell any two shares of up to 1,024 CPUs apart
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

static uint64_t memory_for_jobs_mib(const node_record_t *node)
{
    return node->real_memory - MIN(node->mem_spec_limit, node->real_memory);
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

// The nodes of the job's reservation, if it may also have others.
static set_t reserved_for(const job_record_t *job)
{
    return set_of(job->resv_ptr && job->resv_ptr->flags & RESERVE_FLAG_FLEX ? job->resv_ptr->node_bitmap
                                                                            : NULL);
}

// cons_tres pays no heed to LLN for a job that spreads.
static bool goes_by_load(const job_record_t *job)
{
    return (slurm_conf.select_type_param & LEAST_LOADED_FIRST || job->part_ptr->flags & PART_FLAG_LLN) &&
           !(job->bit_flags & SPREAD_JOB);
}

// The admin's order. The first of these in which two nodes differ decides.
static uint64_t tier_of(const steer_call_t *call, const node_record_t *node, uint32_t busy_cpus)
{
    // The node's own copy does not follow scontrol update.
    uint32_t weight = node->config_ptr ? node->config_ptr->weight : node->weight;
    // slurmctld has just worked out sched_weight for a start, but leaves it stale for a plan.
    uint64_t slurms = call->mode == SELECT_MODE_RUN_NOW ? node->sched_weight >> 8 : weight;
    uint64_t tier = is_asleep(node) ||
                    (PLANS_AVOID_BOOTING && call->mode != SELECT_MODE_RUN_NOW && IS_NODE_POWERING_UP(node));
    // Above the weight are flags for a node that must boot, or is outside a flexible reservation.
    tier = tier << 8 | (slurms >> 32 & 0xff);
    // 22.05 gives all sleeping nodes one weight, which would let speed outrank Weight= among them.
    tier = tier << 32 | (is_asleep(node) ? weight : (uint32_t)slurms);
    uint64_t load =
        goes_by_load(call->job) ? ((uint64_t)busy_cpus << LOAD_BITS) / MAX(node->cpus_efctv, 1) : 0;
    return tier << (LOAD_BITS + 1) | load;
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
    node->load = fresh ? known->status.load : NAN;
    node->owner = fresh ? known->status.owner : WIRE_NO_OWNER;
    node->is_measured = isnan(known->stated_speed);
    node->load_cpus = known->status.cpus;
    node->unheard = isnan(node->load) && !cannot_report && now_s - table->started_s < WARM_UP_S;
    node->speed =
        fresh || cannot_report || node->unheard || !isnan(known->stated_speed) ? node->benchmark : NAN;
}

static table_scoring_t cpu_scoring(const table_node_t *known)
{
    if (!isnan(table_benchmark(known, WIRE_PROFILE_MIXED)))
        return TABLE_SCORED;
    return known->status.source == WIRE_SOURCE_PENDING ? TABLE_PENDING : TABLE_UNSCORED;
}

static place_due_t due_of(const table_t *table, const place_t *place, const place_node_t *node, double now_s)
{
    const node_record_t *record = node_record_table_ptr[node->index];
    const table_node_t *known = &table->nodes[node->index];
    table_scoring_t scoring =
        place->gpus == PLACE_GPUS_COUNT ? gpus_scoring(known, record) : cpu_scoring(known);
    if (scoring == TABLE_SCORED || is_asleep(record) || IS_NODE_FUTURE(record))
        return PLACE_NOT_DUE;
    if (IS_NODE_POWERING_UP(record))
        return PLACE_DUE_ONCE_IDLE;
    if (scoring == TABLE_PENDING && wire_status_is_fresh(&known->status, now_s - known->reported_s))
        return node->busy_cpus || known->status.load > 0 || node->load > 0 ? PLACE_DUE_ONCE_IDLE
                                                                           : PLACE_DUE_SOON;
    bool others_just_came = table->first_score_s && now_s - table->first_score_s < FIRST_SCORES_S;
    return !IS_NODE_DOWN(record) && (node->unheard || others_just_came) ? PLACE_DUE_SOON : PLACE_NOT_DUE;
}

// On a large, full cluster, a look at each busy node would cost more than cons_tres's whole call. A floor
// needs that look, to learn which nodes are still to be measured.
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

// Between calls, a node of any of the job's partitions will do.
static bool is_barred(const steer_call_t *call, set_t members, const node_record_t *node)
{
    return call->nodes ? !has(members, node->index) : !eligible_meets_constraint(call->job, node);
}

static void describe_nodes(const steer_call_t *call, const partitions_t *partitions, const table_t *table,
                           const topology_t *topology, place_t *place)
{
    const job_details_t *details = call->job->details;
    set_t members = set_of(call->job->part_ptr->node_bitmap), offers = set_of(call->nodes);
    set_t required = set_of(details->req_node_bitmap), excluded = set_of(details->exc_node_bitmap);
    set_t reserved = reserved_for(call->job);
    need_t need = need_of(call);
    double now_s = clock_now_s();
    place->left_out = count_left_out(members, offers, place);
    float fastest =
        place->left_out ? fastest_member(call->job->part_ptr, table, place->job.request.profile) : 0;
    for (size_t i = 0; i < table->count; i++) {
        bool offered = has(offers, i);
        if (!offered && (place->left_out || !eligible_is_member(partitions, i)))
            continue;
        const node_record_t *record = node_record_table_ptr[i];
        if (!record || !table->nodes[i].name)
            continue;
        usage_t used = usage_of(record);
        uint16_t busy = MIN(used.cpus, record->cpus_efctv), room = room_on(record, used, &need);
        place_absence_t absence = offered                            ? PLACE_UNSUITED
                                  : is_barred(call, members, record) ? PLACE_BARRED
                                                                     : absence_of(record, excluded);
        place_node_t *node = &place->nodes[place->count++];
        *node = (place_node_t){
            .name = table->nodes[i].name,
            .tier = tier_of(call, record, busy),
            .index = i,
            .size = {.memory_mib = MIN(memory_for_jobs_mib(record), UINT32_MAX), .cpus = record->cpus_efctv},
            .busy_memory_mib = need.counts_memory ? MIN(used.memory_mib, UINT32_MAX) : 0,
            .leaf = topology->nodes ? topology->nodes[i].leaf : 0,
            .pod = topology->nodes ? topology->nodes[i].pod : 0,
            .busy_cpus = busy,
            .room_cpus = room,
            .most_cpus = room_on(record, (usage_t){0}, &need),
            .job_cpus = MIN(need.likely_cpus, room ? room : record->cpus_efctv),
            .offered = call->nodes ? offered : absence == PLACE_UNSUITED,
            .absence = absence,
            .required = has(required, i),
            .reserved = has(reserved, i),
            .asleep = is_asleep(record)};
        if (record->gres_list && place->job.request.policy == PLACE_BALANCED)
            node->size.gpus = gres_count_gpus(record, &node->busy_gpus);
        add_figures(table, record, place->job.request.profile, now_s, node);
        // A floor is a promise, so it goes only by the node's own benchmark.
        if (table->nodes[i].has_kind_speed && place->job.floor == 0)
            node->speed = table->nodes[i].kind_speed[place->job.request.profile];
        if (place->gpus == PLACE_GPUS_COUNT)
            gpus_survey_node(call->job, table, now_s, place, node);
        if (place->job.floor > 0)
            node->due = due_of(table, place, node, now_s);
        fastest = node->benchmark > fastest ? node->benchmark : fastest;
    }
    if (place->gpus == PLACE_GPUS_COUNT)
        return;
    place->reference_may_rise = isnan(table->conf.reference_speed);
    place->reference = !place->reference_may_rise ? table->conf.reference_speed : fastest > 0 ? fastest : NAN;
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

static bool is_listed(const void *sizes, uint32_t nodes)
{
    return has(set_of((bitstr_t *)sizes), nodes);
}

// Given only --ntasks-per-node, Slurm's commands work out the tasks for the least number of nodes, yet each
// further node brings as many more.
static bool is_fixed(const job_record_t *job)
{
    const job_details_t *details = job->details;
    if (details->overcommit || job->tres_per_node || job->tres_per_socket)
        return false;
    return job->bit_flags & JOB_NTASKS_SET
               ? details->num_tasks != (uint64_t)details->min_nodes * details->ntasks_per_node
               : job->tres_per_job && !details->ntasks_per_node;
}

// Of a list of sizes cons_tres takes the largest that it can, even with --use-min-nodes. Otherwise that flag
// holds for the start, though Slurm forgets it for --test-only.
static uint32_t nodes_wanted(const steer_call_t *call)
{
    if (listed_sizes(call->job->details))
        return MAX(call->min_nodes, call->max_nodes);
    return call->job->bit_flags & USE_MIN_NODES ? call->min_nodes : MAX(call->min_nodes, call->wanted_nodes);
}

static place_job_t describe_job(const steer_call_t *call, const conf_t *conf)
{
    const job_record_t *job = call->job;
    place_request_t request = job_env_request(job, conf);
    bitstr_t *sizes = listed_sizes(job->details);
    return (place_job_t){.request = request,
                         .has_flags = job_env_has_flags(job),
                         .shape = shape_on(job, nodes_wanted(call)),
                         .has_total_gres = job->tres_per_job,
                         .is_fixed = is_fixed(job),
                         .allows = sizes ? is_listed : NULL,
                         .sizes = sizes,
                         .nodes = nodes_wanted(call),
                         .min_nodes = call->min_nodes,
                         .cpus = job->details->min_cpus,
                         .floor = job_env_floor(job, conf),
                         .runtime_floor = request.runtime_s / fmax(job_env_allowed_s(job), 1),
                         .contiguous = job->details->contiguous,
                         .spread = job->bit_flags & SPREAD_JOB,
                         .is_flexible = reserved_for(job).bits,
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
        if (job_env_floor(rival, conf) > described->floor)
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
                       .tiers_follow_load = goes_by_load(job),
                       .shape_unknown = topology->unknown || has_own_topology(job->part_ptr)};
    make_way_for_components(job, &table->conf, &place->job);
    bool taken = place->job.request.policy != PLACE_OFF &&
                 (call->mode != SELECT_MODE_TEST_ONLY || place->job.floor > 0) &&
                 table->count == (size_t)node_record_count &&
                 (!call->nodes || set_of(call->nodes).size >= table->count) && make_room(place, table->count);
    if (taken) {
        // A floor must mean the same speed in each of the job's partitions.
        partitions_t partitions = eligible_partitions(job, place->job.floor > 0);
        gpus_begin_survey(job, &partitions, table, place);
        describe_nodes(call, &partitions, table, topology, place);
        if (place->job.floor > 0 && (call->mode == SELECT_MODE_TEST_ONLY || !call->nodes))
            place->job.is_outnumbered = components_outnumber_fast_nodes(job, &table->conf, place);
    }
    table_unlock();
    if (taken && place->job.request.policy == PLACE_BALANCED && call->nodes)
        place->demand = queue_demand(job->part_ptr);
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
