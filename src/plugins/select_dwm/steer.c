// SPDX-License-Identifier: GPL-2.0-or-later
#include "steer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "fit.h"
#include "gpus.h"
#include "inner.h"
#include "survey.h"
#include "usage.h"

enum {
    REMINDER_S = 5,
    MAX_SUBMISSION_S = 5, // Slurm writes the script to disk before it tests the job
    MAX_RETRIES = 8,      // each rules out a size of node, and few partitions have more sizes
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
    fit_t fit;
    bool narrowed; // to the nodes of the last trial, and the best GPUs on those
} trials_t;

// Kept from job_test for job_begin, which follows under the same locks.
static place_t place;
static const job_record_t *placed_job;
static atomic_bool job_waits_on_reports;

// The last call that tried to start a job. If that fails, Slurm tests the job next.
static struct {
    uint32_t job_id;
    bool is_stalled; // its floor would not be met even if all other jobs ended
} last_start;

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

// sched/builtin estimates when jobs will start under only a read lock on nodes, so a state save or a user's
// query could see a change to them. Slurm's other plans under that scheduler ask for the jobs to preempt.
static bool may_change_nodes(const steer_call_t *call)
{
    bool is_estimate = call->mode == SELECT_MODE_WILL_RUN && !call->preempted && slurm_conf.schedtype &&
                       !strcmp(slurm_conf.schedtype, "sched/builtin");
    return !is_estimate;
}

static void offer_listed(const steer_call_t *call, bool only_chosen)
{
    bit_clear_all(call->nodes);
    for (const place_node_t *node = place.nodes; node < place.nodes + place.count; node++)
        if (node->listed && (node->chosen || !only_chosen))
            bit_set(call->nodes, node->index);
}

static void offer_all(const steer_call_t *call)
{
    for (const place_node_t *node = place.nodes; node < place.nodes + place.count; node++)
        if (node->offered)
            bit_set(call->nodes, node->index);
}

static void forget_victims(const steer_call_t *call)
{
    if (call->preempted && *call->preempted) {
        slurm_list_destroy(*call->preempted);
        *call->preempted = NULL;
    }
}

// Calls cons_tres with the nodes that are set in the call, in place of any earlier trial.
static void allocate(trials_t *trials, const steer_call_t *call)
{
    forget_victims(call);
    job_record_t *job = call->job;
    uint64_t now_only = job->bit_flags & TEST_NOW_ONLY;
    restore_fields(job, &trials->before);
    job->bit_flags |= now_only;
    trials->status = steer_pass_on(call);
    bool succeeds = trials->status == SLURM_SUCCESS;
    for (place_node_t *node = place.nodes; node < place.nodes + place.count; node++)
        node->chosen = succeeds && node->offered && bit_test(call->nodes, node->index);
    trials->fit = succeeds ? fit_check(call, &place, trials->before.pn_min_memory) : (fit_t){0};
}

static void allocate_listed(trials_t *trials, const steer_call_t *call)
{
    offer_listed(call, trials->narrowed);
    allocate(trials, call);
}

// After a trial that fell short: offers the listed nodes that have more of what was lacking than the poorest
// node chosen. Returns false if there are none.
static bool offer_richer(const steer_call_t *call, const fit_t *fit)
{
    uint64_t poorest = UINT64_MAX;
    for (const place_node_t *node = place.nodes; node < place.nodes + place.count; node++)
        if (node->chosen && !node->required)
            poorest = MIN(poorest, fit_stock(fit, call, node));
    bool has_any = false;
    bit_clear_all(call->nodes);
    for (const place_node_t *node = place.nodes; node < place.nodes + place.count; node++) {
        if (node->listed && (node->required || fit_stock(fit, call, node) > poorest)) {
            bit_set(call->nodes, node->index);
            has_any |= !node->required;
        }
    }
    return has_any;
}

static void reject(trials_t *trials, const steer_call_t *call)
{
    forget_victims(call);
    for (place_node_t *node = place.nodes; node < place.nodes + place.count; node++)
        node->chosen = false;
    trials->status = SLURM_ERROR;
}

// Whether the job would lack as much on nodes of Slurm's own choice. Then that is how Slurm reads the
// request, and the job might wait for ever for more. That never goes for a job's total of GRES, which has one
// meaning.
static bool is_slurms_reading(trials_t *trials, const steer_call_t *call, unsigned lacks)
{
    if (lacks & FIT_JOB_GRES)
        return false;
    offer_all(call);
    allocate(trials, call);
    return (trials->fit.lacks & lacks) == lacks;
}

// Allocates from the listed nodes, and fails rather than give the job less than it asked for. No other trial
// follows a last resort.
static void allocate_in_full(trials_t *trials, const steer_call_t *call, bool is_last_resort)
{
    allocate_listed(trials, call);
    unsigned lacks = trials->fit.lacks;
    for (int i = 0;
         i < MAX_RETRIES && trials->fit.lacks && !trials->narrowed && offer_richer(call, &trials->fit); i++)
        allocate(trials, call);
    if (!lacks || (trials->status == SLURM_SUCCESS && !trials->fit.lacks))
        return;
    if (is_last_resort && is_slurms_reading(trials, call, lacks))
        allocate_listed(trials, call);
    else
        reject(trials, call);
}

// The answer to Slurm's own call stands, unless it has too few GRES in total. The job then waits for them,
// but keeps its plan if there is no better one.
static void allocate_as_stock(trials_t *trials, const steer_call_t *call)
{
    allocate_listed(trials, call);
    if (!(trials->fit.lacks & FIT_JOB_GRES))
        return;
    allocate_in_full(trials, call, true);
    if (trials->status != SLURM_SUCCESS && call->mode != SELECT_MODE_RUN_NOW)
        allocate_listed(trials, call);
}

static place_verdict_t judge(const trials_t *trials, const steer_call_t *call)
{
    if (trials->status != SLURM_SUCCESS)
        return PLACE_FAILS;
    bool preempts = call->preempted && *call->preempted;
    bool waits = call->mode == SELECT_MODE_WILL_RUN && call->job->start_time > time(NULL);
    bool falls_short = shares_cpus(call->job->job_resrcs) || trials->fit.lacks;
    return preempts || waits || falls_short ? PLACE_OTHERWISE : PLACE_STARTS;
}

static place_verdict_t try_listed(void *context, place_trial_t trial)
{
    trials_t *trials = context;
    steer_call_t call = *trials->call;
    bool hides = may_change_nodes(&call), weighs = hides && trial != PLACE_TRY_STOCK;
    if (trial == PLACE_TRY_NOW) {
        call.preemptable = NULL;
        call.preempted = NULL;
        call.job->bit_flags |= TEST_NOW_ONLY;
    }

    if (weighs)
        weigh_by_rank(trials->weights);
    if (hides)
        gpus_hide(&place, trials->narrowed, true);
    if (trial == PLACE_TRY_STOCK && place.job.floor == 0)
        allocate_as_stock(trials, &call);
    else
        allocate_in_full(trials, &call, trial == PLACE_TRY_STOCK);
    if (hides)
        gpus_hide(&place, trials->narrowed, false);
    if (weighs)
        restore_weights(trials->weights);
    call.job->bit_flags = (call.job->bit_flags & ~TEST_NOW_ONLY) | (trials->before.bit_flags & TEST_NOW_ONLY);
    trials->last = trial;
    return trials->verdict = judge(trials, &call);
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
// say which is the case, so this goes by the job's age and by the last job that passed. A batch job that was
// submitted on hold is first seen when Slurm tries to start it, which a submission never does.
static int test_possible(const steer_call_t *call)
{
    static uint32_t passed_id;
    static time_t passed_at;
    const job_record_t *job = call->job;
    if (!job->details)
        return steer_pass_on(call);
    time_t submitted = job->details->submit_time;
    bool follows_start = job->job_id == last_start.job_id;
    bool is_stalled = follows_start && last_start.is_stalled;
    bool is_new = time(NULL) - submitted <= MAX_SUBMISSION_S && !job->restart_cnt && !job->array_job_id &&
                  !(job->batch_flag && follows_start) && (job->job_id > passed_id || submitted > passed_at);
    // After a failed start Slurm tests the nodes that are up, and then all. If only the second test passes,
    // the job waits as for nodes that are down, and the partition is not kept idle for it.
    last_start.is_stalled = false;
    if (is_stalled && !is_new)
        return SLURM_ERROR;
    if (!is_new || !survey_take(call, &place))
        return steer_pass_on(call);
    place_list_possible(&place);
    trials_t trials = {.call = call, .before = fields_of(job)};
    allocate_in_full(&trials, call, true);
    if (trials.status == SLURM_SUCCESS) {
        passed_id = job->job_id;
        passed_at = time(NULL);
    }
    return trials.status;
}

static void note_failure(const steer_call_t *call)
{
    if (place_waits_on_reports(&place))
        job_waits_on_reports = true;
    if (call->mode != SELECT_MODE_RUN_NOW || place_outlook(&place) == PLACE_WITHIN_REACH)
        return;
    // Slurm skips the first of its two tests unless enough nodes are left here, not counting those that it
    // has added for preemption. Failing the second test would have the job held.
    offer_all(call);
    last_start.is_stalled =
        !call->preemptable && bit_set_count(call->nodes) >= (int64_t)MAX(call->min_nodes, 1);
}

int steer_job(const steer_call_t *call)
{
    steer_forget();
    if (call->mode == SELECT_MODE_TEST_ONLY)
        return test_possible(call);
    last_start.job_id = call->mode == SELECT_MODE_RUN_NOW ? call->job->job_id : 0;
    last_start.is_stalled = false;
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
    if (trials.status != SLURM_SUCCESS)
        note_failure(call);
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
    if (time(NULL) / REMINDER_S != reminded / REMINDER_S && atomic_exchange(&job_waits_on_reports, false)) {
        reminded = time(NULL);
        // Backfill, which alone starts heterogeneous jobs, skips its turn unless a record has changed.
        slurmctld_lock_t locks = {.job = WRITE_LOCK};
        lock_slurmctld(locks);
        last_job_update = time(NULL);
        unlock_slurmctld(locks);
        queue_job_scheduler();
    }
}
