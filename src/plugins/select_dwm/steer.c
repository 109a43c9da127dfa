// SPDX-License-Identifier: GPL-2.0-or-later
#include "steer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "gpus.h"
#include "inner.h"
#include "survey.h"
#include "usage.h"

enum {
    REMINDER_S = 5,
    MAX_SUBMISSION_S = 5, // Slurm writes the script to disk before it tests the job
};

// The fields of a job that cons_tres changes, and reads again.
typedef struct {
    uint64_t bit_flags, pn_min_memory;
    uint32_t min_cpus, total_cpus;
    time_t start_time;
    bool best_switch;
} job_fields_t;

typedef struct {
    uint64_t sched_weight;
    uint32_t weight;
} weights_t;

typedef struct {
    const steer_call_t *call;
    job_fields_t before;
    weights_t *weights; // for each of the place's nodes
    int status;
    place_trial_t last;
    place_verdict_t verdict;
    bool narrowed; // to the nodes of the last trial, and the best GPUs on those
} trials_t;

// Kept from job_test for job_begin, which follows under the same locks.
static place_t place;
static const job_record_t *placed_job;
static atomic_bool job_waits_on_load;

static job_fields_t fields_of(const job_record_t *job)
{
    return (job_fields_t){job->bit_flags,         job->details->pn_min_memory,
                          job->details->min_cpus, job->total_cpus,
                          job->start_time,        job->best_switch};
}

static void restore_fields(job_record_t *job, const job_fields_t *fields)
{
    job->bit_flags = fields->bit_flags;
    job->details->pn_min_memory = fields->pn_min_memory;
    job->details->min_cpus = fields->min_cpus;
    job->total_cpus = fields->total_cpus;
    job->start_time = fields->start_time;
    job->best_switch = fields->best_switch;
}

// A start goes by sched_weight, whose low byte is for GPU locality. From 23.11 a plan goes by weight.
static void weigh_by_rank(weights_t *saved)
{
    for (size_t i = 0; i < place.count; i++) {
        if (!place.nodes[i].listed)
            continue;
        node_record_t *record = node_record_table_ptr[place.nodes[i].index];
        saved[i] = (weights_t){record->sched_weight, record->weight};
        record->weight = place.nodes[i].rank + 1;
        record->sched_weight = (uint64_t)record->weight << 8 | 0xff;
    }
}

static void restore_weights(const weights_t *saved)
{
    for (size_t i = 0; i < place.count; i++) {
        if (!place.nodes[i].listed)
            continue;
        node_record_t *record = node_record_table_ptr[place.nodes[i].index];
        record->weight = saved[i].weight;
        record->sched_weight = saved[i].sched_weight;
    }
}

// Offered few nodes, cons_tres would sooner share their CPUs than fail.
static bool shares_cpus(const job_resources_t *held)
{
    for (size_t i = 0, host = 0; held && held->cpus && i < place.count && host < held->nhosts; i++) {
        if (!place.nodes[i].chosen)
            continue;
        const node_record_t *record = node_record_table_ptr[place.nodes[i].index];
        uint32_t busy = place.nodes[i].busy_cpus;
        if (busy && busy + held->cpus[host] > record->cpus_efctv)
            return true;
        host++;
    }
    return false;
}

// Offered some sets of nodes, cons_tres reports success with more nodes than the job may have, which
// slurmctld then refuses, or with too few CPUs for its tasks.
static bool fits_request(const steer_call_t *call, uint32_t nodes)
{
    const job_details_t *details = call->job->details;
    const job_resources_t *held = call->job->job_resrcs;
    if (call->max_nodes && nodes > call->max_nodes)
        return false;
    uint32_t per_task = details->cpus_per_task, tasks = 0;
    if (call->mode != SELECT_MODE_RUN_NOW || !held || !held->cpus || details->overcommit || per_task <= 1 ||
        per_task == NO_VAL16 || details->num_tasks == NO_VAL)
        return true;
    for (size_t host = 0; host < held->nhosts; host++)
        tasks += held->cpus[host] / per_task;
    return tasks >= details->num_tasks;
}

static place_verdict_t judge(const steer_call_t *call, int status)
{
    uint32_t nodes = 0;
    for (place_node_t *node = place.nodes; node < place.nodes + place.count; node++)
        nodes += node->chosen = status == SLURM_SUCCESS && node->listed && bit_test(call->nodes, node->index);
    if (status != SLURM_SUCCESS)
        return PLACE_FAILS;
    bool preempts = call->preempted && *call->preempted;
    bool waits = call->mode == SELECT_MODE_WILL_RUN && call->job->start_time > time(NULL);
    bool falls_short = shares_cpus(call->job->job_resrcs) || !fits_request(call, nodes);
    return preempts || waits || falls_short ? PLACE_OTHERWISE : PLACE_STARTS;
}

static void offer_listed(const steer_call_t *call, bool only_chosen)
{
    bit_clear_all(call->nodes);
    for (const place_node_t *node = place.nodes; node < place.nodes + place.count; node++)
        if (node->listed && (node->chosen || !only_chosen))
            bit_set(call->nodes, node->index);
}

static place_verdict_t try_listed(void *context, place_trial_t trial)
{
    trials_t *trials = context;
    steer_call_t call = *trials->call;
    restore_fields(call.job, &trials->before);
    offer_listed(&call, trials->narrowed);
    if (trial == PLACE_TRY_NOW) {
        call.preemptable = NULL;
        call.preempted = NULL;
        call.job->bit_flags |= TEST_NOW_ONLY;
    }

    if (trial != PLACE_TRY_STOCK)
        weigh_by_rank(trials->weights);
    gpus_hide(&place, trials->narrowed, true);
    trials->status = steer_pass_on(&call);
    gpus_hide(&place, trials->narrowed, false);
    if (trial != PLACE_TRY_STOCK)
        restore_weights(trials->weights);
    call.job->bit_flags = (call.job->bit_flags & ~TEST_NOW_ONLY) | (trials->before.bit_flags & TEST_NOW_ONLY);
    trials->last = trial;
    return trials->verdict = judge(&call, trials->status);
}

// Within a node cons_tres takes GPUs by their number, sockets and links, and knows nothing of their speed.
static void choose_gpus(trials_t *trials)
{
    const steer_call_t *call = trials->call;
    if (call->mode != SELECT_MODE_RUN_NOW || trials->verdict != PLACE_STARTS ||
        !gpus_narrow(call->job, &place))
        return;
    place_trial_t answer = trials->last;
    int64_t nodes = bit_set_count(call->nodes);
    trials->narrowed = true;
    bool holds = try_listed(trials, PLACE_TRY_NOW) == PLACE_STARTS && bit_set_count(call->nodes) == nodes;
    trials->narrowed = false;
    if (!holds)
        try_listed(trials, answer);
}

int steer_pass_on(const steer_call_t *call)
{
    return inner.job_test(call->job, call->nodes, call->min_nodes, call->max_nodes, call->wanted_nodes,
                          call->mode, call->preemptable, call->preempted, TAIL_ARGUMENTS(call->tail));
}

// Slurm refuses a job that fails this test at its submission, but holds one that fails it later. It does not
// say which is the case, so this goes by the job's age and by the last job that passed.
static int test_possible(const steer_call_t *call)
{
    static uint32_t passed_id;
    static time_t passed_at;
    const job_record_t *job = call->job;
    time_t submitted = job->details ? job->details->submit_time : 0;
    bool is_new = time(NULL) - submitted <= MAX_SUBMISSION_S && !job->restart_cnt && !job->array_job_id &&
                  (job->job_id > passed_id || submitted > passed_at);
    if (!is_new || !survey_take(call, &place))
        return steer_pass_on(call);
    place_list_possible(&place);
    offer_listed(call, false);
    int status = steer_pass_on(call);
    if (status == SLURM_SUCCESS) {
        passed_id = job->job_id;
        passed_at = time(NULL);
    }
    return status;
}

int steer_job(const steer_call_t *call)
{
    steer_forget();
    if (call->mode == SELECT_MODE_TEST_ONLY)
        return test_possible(call);
    trials_t trials = {.call = call};
    if (!survey_take(call, &place) ||
        !(trials.weights = reallocarray(NULL, place.count + 1, sizeof(weights_t))))
        return steer_pass_on(call);
    trials.before = fields_of(call->job);
    place.try = try_listed;
    place.context = &trials;
    place_choose(&place);
    choose_gpus(&trials);
    place.context = NULL;
    free(trials.weights);
    if (trials.status == SLURM_SUCCESS && call->mode == SELECT_MODE_RUN_NOW)
        placed_job = call->job;
    if (trials.status != SLURM_SUCCESS && place_waits_on_load(&place))
        job_waits_on_load = true;
    return trials.status;
}

bool steer_explain(const job_record_t *job, wire_placement_t *placement)
{
    if (job != placed_job)
        return false;
    place_explain(&place, !(slurm_conf.private_data & PRIVATE_DATA_NODES), placement);
    placement->job = job->job_id;
    placement->is_fragile = job->kill_on_node_fail;
    steer_forget();
    return true;
}

void steer_forget(void)
{
    placed_job = NULL;
}

void steer_remind_scheduler(void)
{
    static time_t reminded;
    if (time(NULL) / REMINDER_S != reminded / REMINDER_S && atomic_exchange(&job_waits_on_load, false)) {
        reminded = time(NULL);
        queue_job_scheduler();
    }
}
