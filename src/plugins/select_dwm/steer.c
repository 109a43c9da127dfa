// SPDX-License-Identifier: GPL-2.0-or-later
#include "steer.h"

#include <stdatomic.h>
#include <time.h>

#include "inner.h"
#include "survey.h"
#include "trials.h"

enum {
    REMINDER_S = 5,
    MAX_SUBMISSION_S = 5, // Slurm writes the script to disk before it tests the job
};

// Kept from job_test for job_begin, which follows under the same locks.
static place_t place;
static const job_record_t *placed_job;
static atomic_bool job_waits_on_reports;

// The last call that tried to start a job. If that fails, Slurm tests the job next.
static struct {
    uint32_t job_id;
    bool is_stalled; // its floor would not be met even if all other jobs ended
} last_start;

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
    int status = trials_test_listed(call, &place);
    if (status == SLURM_SUCCESS) {
        passed_id = job->job_id;
        passed_at = time(NULL);
    }
    return status;
}

static void note_failure(const steer_call_t *call)
{
    if (place_waits_on_reports(&place))
        job_waits_on_reports = true;
    if (call->mode != SELECT_MODE_RUN_NOW || place_outlook(&place) == PLACE_WITHIN_REACH)
        return;
    // Slurm skips the first of its two tests unless enough nodes are left here, not counting those that it
    // has added for preemption. Failing the second test would have the job held.
    trials_offer_all(&place, call);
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
    int status;
    if (!survey_take(call, &place) || !trials_choose(call, &place, &status))
        return steer_pass_on(call);
    if (status == SLURM_SUCCESS && call->mode == SELECT_MODE_RUN_NOW)
        placed_job = call->job;
    if (status != SLURM_SUCCESS)
        note_failure(call);
    return status;
}

const place_t *steer_choice(const job_record_t *job)
{
    return job == placed_job ? &place : NULL;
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
