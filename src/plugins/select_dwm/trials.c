// SPDX-License-Identifier: GPL-2.0-or-later
#include "trials.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cores.h"
#include "fit.h"
#include "gpus.h"

enum {
    MAX_RETRIES = 8, // each rules out a size of node, and few partitions have more sizes
    MAX_MOVES = 3,   // trials to move tasks; a second is for a node that is to be filled only in part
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
    place_t *place;
    job_fields_t before;
    weights_t *weights; // for each of the place's nodes
    int status;
    place_trial_t last;
    place_verdict_t verdict;
    fit_t fit;
    bool narrowed;  // to the nodes of the last trial, and the best GPUs on those
    cores_t *cores; // while tasks are moved between the nodes of the last trial
} trials_t;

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
static void weigh_by_rank(const place_t *place, weights_t *saved)
{
    for (size_t i = 0; i < place->count; i++) {
        if (!place->nodes[i].listed)
            continue;
        node_record_t *record = node_record_table_ptr[place->nodes[i].index];
        saved[i] = (weights_t){record->sched_weight, record->weight};
        record->weight = place->nodes[i].rank + 1;
        record->sched_weight = (uint64_t)record->weight << 8 | 0xff;
    }
}

static void restore_weights(const place_t *place, const weights_t *saved)
{
    for (size_t i = 0; i < place->count; i++) {
        if (!place->nodes[i].listed)
            continue;
        node_record_t *record = node_record_table_ptr[place->nodes[i].index];
        record->weight = saved[i].weight;
        record->sched_weight = saved[i].sched_weight;
    }
}

// Offered few nodes, cons_tres would sooner share their CPUs than fail.
static bool shares_cpus(const place_t *place, const job_resources_t *held)
{
    for (size_t i = 0, host = 0; held && held->cpus && i < place->count && host < held->nhosts; i++) {
        if (!place->nodes[i].chosen)
            continue;
        const node_record_t *record = node_record_table_ptr[place->nodes[i].index];
        uint32_t busy = place->nodes[i].busy_cpus;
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

static void offer_listed(const place_t *place, const steer_call_t *call, bool only_chosen)
{
    bit_clear_all(call->nodes);
    for (const place_node_t *node = place->nodes; node < place->nodes + place->count; node++)
        if (node->listed && (node->chosen || !only_chosen))
            bit_set(call->nodes, node->index);
}

void trials_offer_all(const place_t *place, const steer_call_t *call)
{
    for (const place_node_t *node = place->nodes; node < place->nodes + place->count; node++)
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
    place_t *place = trials->place;
    forget_victims(call);
    job_record_t *job = call->job;
    uint64_t now_only = job->bit_flags & TEST_NOW_ONLY;
    restore_fields(job, &trials->before);
    job->bit_flags |= now_only;
    trials->status = steer_pass_on(call);
    bool succeeds = trials->status == SLURM_SUCCESS;
    for (place_node_t *node = place->nodes; node < place->nodes + place->count; node++)
        node->chosen = succeeds && node->offered && bit_test(call->nodes, node->index);
    trials->fit = succeeds ? fit_check(call, place, trials->before.pn_min_memory) : (fit_t){0};
}

static void allocate_listed(trials_t *trials, const steer_call_t *call)
{
    offer_listed(trials->place, call, trials->narrowed);
    allocate(trials, call);
}

// After a trial that fell short: offers the listed nodes that have more of what was lacking than the poorest
// node chosen. Returns false if there are none.
static bool offer_richer(const place_t *place, const steer_call_t *call, const fit_t *fit)
{
    uint64_t poorest = UINT64_MAX;
    for (const place_node_t *node = place->nodes; node < place->nodes + place->count; node++)
        if (node->chosen && !node->required)
            poorest = MIN(poorest, fit_stock(fit, call, node));
    bool has_any = false;
    bit_clear_all(call->nodes);
    for (const place_node_t *node = place->nodes; node < place->nodes + place->count; node++) {
        if (node->listed && (node->required || fit_stock(fit, call, node) > poorest)) {
            bit_set(call->nodes, node->index);
            has_any |= !node->required;
        }
    }
    return has_any;
}

static void reject(trials_t *trials, const steer_call_t *call)
{
    place_t *place = trials->place;
    forget_victims(call);
    for (place_node_t *node = place->nodes; node < place->nodes + place->count; node++)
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
    trials_offer_all(trials->place, call);
    allocate(trials, call);
    return (trials->fit.lacks & lacks) == lacks;
}

// Allocates from the listed nodes, and fails rather than give the job less than it asked for. No other trial
// follows a last resort.
static void allocate_in_full(trials_t *trials, const steer_call_t *call, bool is_last_resort)
{
    allocate_listed(trials, call);
    unsigned lacks = trials->fit.lacks;
    for (int i = 0; i < MAX_RETRIES && trials->fit.lacks && !trials->narrowed &&
                    offer_richer(trials->place, call, &trials->fit);
         i++)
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
    bool falls_short = shares_cpus(trials->place, call->job->job_resrcs) || trials->fit.lacks;
    return preempts || waits || falls_short ? PLACE_OTHERWISE : PLACE_STARTS;
}

static place_verdict_t try_listed(void *context, place_trial_t trial)
{
    trials_t *trials = context;
    place_t *place = trials->place;
    steer_call_t call = *trials->call;
    call.wanted_nodes = MIN(call.wanted_nodes, place->job.nodes);
    if (place->most_nodes)
        call.max_nodes = MAX(place->most_nodes, call.wanted_nodes);
    if (place->size)
        call.max_nodes = call.wanted_nodes = place->size;
    if (trials->cores)
        call.tail[0] = cores_excluded(trials->cores);
    bool hides = may_change_nodes(&call), weighs = hides && trial != PLACE_TRY_STOCK;
    if (trial == PLACE_TRY_NOW) {
        call.preemptable = NULL;
        call.preempted = NULL;
        call.job->bit_flags |= TEST_NOW_ONLY;
    }

    if (weighs)
        weigh_by_rank(place, trials->weights);
    if (hides)
        gpus_hide(place, trials->narrowed, true);
    if (trial == PLACE_TRY_STOCK && place->job.floor == 0)
        allocate_as_stock(trials, &call);
    else
        allocate_in_full(trials, &call, trial == PLACE_TRY_STOCK);
    if (hides)
        gpus_hide(place, trials->narrowed, false);
    if (weighs)
        restore_weights(place, trials->weights);
    call.job->bit_flags = (call.job->bit_flags & ~TEST_NOW_ONLY) | (trials->before.bit_flags & TEST_NOW_ONLY);
    trials->last = trial;
    place->starts_at = call.job->start_time;
    return trials->verdict = judge(trials, &call);
}

// Returns whether the job starts on the nodes of the last trial again.
static bool try_narrowed(trials_t *trials)
{
    int64_t nodes = bit_set_count(trials->call->nodes);
    trials->narrowed = true;
    bool holds =
        try_listed(trials, PLACE_TRY_NOW) == PLACE_STARTS && bit_set_count(trials->call->nodes) == nodes;
    trials->narrowed = false;
    return holds;
}

// Within a node cons_tres takes GPUs by their number, sockets and links, and knows nothing of their speed.
static void choose_gpus(trials_t *trials)
{
    if (!gpus_narrow(trials->call->job, trials->place))
        return;
    place_trial_t answer = trials->last;
    if (!try_narrowed(trials))
        try_listed(trials, answer);
}

static void move_tasks(trials_t *trials)
{
    cores_t *cores = trials->cores = cores_create(trials->call, trials->place);
    if (!cores)
        return;
    place_trial_t answer = trials->last;
    bool holds = true;
    for (int moves = 0; holds && cores_set_aside(cores); moves++)
        holds = moves < MAX_MOVES && try_narrowed(trials) && !cores_have_grown(cores);
    cores_destroy(cores);
    trials->cores = NULL;
    if (!holds)
        try_listed(trials, answer);
}

bool trials_choose(const steer_call_t *call, place_t *place, int *status)
{
    trials_t trials = {.call = call,
                       .place = place,
                       .before = fields_of(call->job),
                       .weights = reallocarray(NULL, place->count + 1, sizeof(weights_t))};
    if (!trials.weights)
        return false;
    place->try = try_listed;
    place->context = &trials;
    place_choose(place);
    place->context = NULL;
    if (call->mode == SELECT_MODE_RUN_NOW && trials.verdict == PLACE_STARTS) {
        choose_gpus(&trials);
        move_tasks(&trials);
    }
    free(trials.weights);
    *status = trials.status;
    return true;
}

int trials_test_listed(const steer_call_t *call, place_t *place)
{
    trials_t trials = {.call = call, .place = place, .before = fields_of(call->job)};
    allocate_in_full(&trials, call, true);
    return trials.status;
}
