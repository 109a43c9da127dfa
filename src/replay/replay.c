// SPDX-License-Identifier: GPL-2.0-or-later
// The loop of events, and slurmctld's main scheduler, which starts jobs strictly in order.
#include "replay/replay.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "replay/backfill.h"

typedef struct {
    replay_state_t state;
    replay_steer_t *steer;
    replay_backfiller_t *backfill;
    size_t job_count, submitted;
    uint64_t used_partitions;
    uint32_t heads[REPLAY_MAX_PARTITIONS]; // no earlier job waits in the partition
    uint64_t blocked;                      // the partitions whose first job could not start at the last try
    uint64_t *usable, *offered;
} replay_t;

// Finds the earliest job that waits in a partition that is not blocked.
static bool find_next(replay_t *replay, replay_call_t *call)
{
    const replay_record_t *records = replay->state.records;
    call->job = REPLAY_NO_JOB;
    EACH_BIT (partition, w, 1, replay->used_partitions & ~replay->blocked) {
        uint32_t *head = &replay->heads[partition];
        while (*head < replay->submitted &&
               !(records[*head].waits && records[*head].need.partitions >> partition & 1))
            ++*head;
        if (*head < replay->submitted && *head < call->job) {
            call->job = *head;
            call->partition = partition;
        }
    }
    return call->job != REPLAY_NO_JOB;
}

static void unblock(replay_t *replay)
{
    replay->blocked = 0;
    memset(replay->usable, 0xff, replay->state.words * sizeof(uint64_t));
}

// A job that cannot start keeps all later ones off its partition's nodes.
static void schedule(replay_t *replay)
{
    replay_state_t *state = &replay->state;
    replay_call_t call = {.offered = replay->offered, .at_s = -INFINITY};
    while (find_next(replay, &call)) {
        const uint64_t *members = replay_members(state, call.partition);
        for (size_t w = 0; w < state->words; w++)
            replay->offered[w] = members[w] & replay->usable[w];
        const replay_offer_t *taken = replay_steer(replay->steer, &call);
        if (taken) {
            replay_start(state, call.job, taken);
        } else {
            replay->blocked |= 1ULL << call.partition;
            bits_subtract(replay->usable, members, state->words);
        }
    }
}

static double next_submission_s(const replay_t *replay)
{
    return replay->submitted < replay->job_count ? replay->state.jobs[replay->submitted].submit_s : INFINITY;
}

// Jobs that are submitted in one second still reach the scheduler one by one.
static void submit_next(replay_t *replay)
{
    uint32_t job = replay->submitted++;
    uint64_t partitions = replay->state.records[job].need.partitions;
    if (!partitions)
        return;
    replay->used_partitions |= partitions;
    replay_enqueue(&replay->state, job);
    replay_backfill_notify(replay->backfill, 0);
    schedule(replay);
}

static void run_backfill(replay_t *replay, replay_result_t *result)
{
    size_t waiting = replay->state.waiting;
    result->passes++;
    result->short_passes += !replay_backfill_pass(replay->backfill);
    if (replay->state.waiting < waiting) {
        unblock(replay); // the job that blocked a partition may have started
        schedule(replay);
    }
}

static void run_events(replay_t *replay, replay_result_t *result)
{
    replay_state_t *state = &replay->state;
    unblock(replay);
    while ((replay->submitted < replay->job_count || state->running) && !state->lacks_memory) {
        double now_s = fmin(fmin(next_submission_s(replay), replay_next_event_s(state)),
                            replay_backfill_due_s(replay->backfill));
        size_t ended = replay_advance(state, now_s);
        if (ended) {
            replay_backfill_notify(replay->backfill, ended);
            unblock(replay);
            schedule(replay);
        }
        while (next_submission_s(replay) <= now_s)
            submit_next(replay);
        if (replay_backfill_due_s(replay->backfill) <= now_s)
            run_backfill(replay, result);
    }
}

static void add_to(replay_means_t *means, double wait_s, double turnaround_s)
{
    means->jobs++;
    means->wait_s += (wait_s - means->wait_s) / means->jobs;
    means->turnaround_s += (turnaround_s - means->turnaround_s) / means->jobs;
}

static void sum_up(const replay_t *replay, replay_result_t *result)
{
    for (size_t i = 0; i < replay->job_count; i++) {
        const replay_record_t *record = &replay->state.records[i];
        const replay_job_t *job = &replay->state.jobs[i];
        if (!record->need.partitions) {
            result->unfit++;
            continue;
        }
        add_to(&result->all, record->start_s - job->submit_s, record->end_s - job->submit_s);
        add_to(&result->classes[record->need.class], record->start_s - job->submit_s,
               record->end_s - job->submit_s);
        result->overruns += record->end_s > record->start_s + job->limit_s;
    }
}

static bool is_time(double time_s)
{
    return fabs(time_s) <= REPLAY_MAX_TIME_S;
}

static bool is_valid_node(const replay_node_t *node)
{
    for (size_t i = 0; i < node->load_count; i++) {
        const replay_load_t *load = &node->loads[i];
        if (!is_time(load->from_s) || !(load->cpus >= 0 && load->cpus <= UINT16_MAX) ||
            (i && load->from_s < load[-1].from_s))
            return false;
    }
    return wire_score_is_valid(node->speed);
}

static bool is_valid(const replay_cluster_t *cluster, const replay_job_t *jobs, size_t job_count)
{
    for (size_t i = 0; i < cluster->node_count; i++)
        if (!is_valid_node(&cluster->nodes[i]))
            return false;
    for (const replay_job_t *job = jobs; job < jobs + job_count; job++)
        if (!is_time(job->submit_s) || !is_time(job->work_s) || job->work_s < 0 || !(job->limit_s >= 0) ||
            !job->nodes || job->cpus < job->nodes || (job > jobs && job->submit_s < job[-1].submit_s))
            return false;
    return cluster->node_count > 0 && cluster->node_count <= REPLAY_MAX_NODES && job_count < REPLAY_NO_JOB;
}

bool replay_run(const replay_cluster_t *cluster, const replay_job_t *jobs, size_t job_count,
                place_policy_t policy, replay_result_t *result, replay_outcome_t *outcomes)
{
    *result = (replay_result_t){0};
    if (!is_valid(cluster, jobs, job_count)) {
        errno = EINVAL;
        return false;
    }
    replay_t replay = {.job_count = job_count};
    bool is_done = replay_state_init(&replay.state, cluster, jobs, job_count, outcomes) &&
                   (replay.steer = replay_steer_create(&replay.state, policy)) &&
                   (replay.backfill = replay_backfill_create(&replay.state, replay.steer, job_count)) &&
                   (replay.usable = calloc(replay.state.words, sizeof(uint64_t))) &&
                   (replay.offered = calloc(replay.state.words, sizeof(uint64_t)));
    if (is_done)
        run_events(&replay, result);
    is_done &= !replay.state.lacks_memory;
    if (is_done)
        sum_up(&replay, result);
    free(replay.offered);
    free(replay.usable);
    replay_backfill_destroy(replay.backfill);
    replay_steer_destroy(replay.steer);
    replay_state_free(&replay.state);
    if (!is_done)
        errno = ENOMEM;
    return is_done;
}
