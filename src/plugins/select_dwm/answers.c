// SPDX-License-Identifier: GPL-2.0-or-later
#include "answers.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "allocation.h"
#include "common/clock.h"
#include "job_env.h"
#include "record.h"
#include "service.h"
#include "table.h"
#include "why.h"

// An answer is made under locks that the scheduler needs, and its cost grows with the cluster. So answers get
// this share of the time, after a burst.
static const double SHARE_OF_TIME = 0.02, BURST_S = 0.1;

// Unlike the wall clock, this stands still while the thread waits for a lock.
static double thread_time_s(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void write_nodes(wire_writer_t *answer)
{
    double now_s = clock_now_s();
    const table_t *table = table_lock();
    const table_node_t *end = table->nodes + table->count;
    uint32_t count = 0;
    double fastest = NAN;
    for (const table_node_t *node = table->nodes; node < end; node++) {
        count += node->name != NULL;
        fastest = node->name ? fmax(fastest, table_benchmark(node, WIRE_PROFILE_MIXED)) : fastest;
    }
    wire_put_double(answer, isnan(table->conf.reference_speed) ? fastest : table->conf.reference_speed);
    wire_put_u32(answer, count);
    for (const table_node_t *node = table->nodes; node < end; node++) {
        if (!node->name)
            continue;
        wire_status_t status = table_status(node, now_s);
        wire_put_string(answer, node->name);
        wire_put_double(answer, now_s - node->reported_s);
        wire_put_status(answer, &status);
    }
    uint32_t position = 0;
    for (const table_node_t *node = table->nodes; node < end; position += node++->name != NULL) {
        if (!node->gpus && node->stated_gpu_speed == 0)
            continue;
        wire_gpus_t gpus;
        table_gpus(node, now_s, &gpus);
        wire_put_u32(answer, position);
        wire_put_gpus(answer, &gpus);
    }
    table_unlock();
}

static void write_benchmarks(wire_writer_t *answer)
{
    const table_t *table = table_lock();
    for (const table_node_t *node = table->nodes; node < table->nodes + table->count; node++) {
        if (!node->name)
            continue;
        wire_put_string(answer, node->name);
        wire_put_double(answer, node->has_kind_speed ? node->kind_speed[WIRE_PROFILE_MIXED]
                                                     : table_benchmark(node, WIRE_PROFILE_MIXED));
    }
    table_unlock();
}

static void write_placed(wire_writer_t *answer)
{
    wire_placed_t totals = record_totals();
    wire_put_placed(answer, &totals);
}

static void write_about_nodes(void (*write_fields)(wire_writer_t *answer), uid_t user, wire_writer_t *answer)
{
    if (table_site().private_nodes && !validate_operator(user)) {
        wire_put_string(answer, "this cluster's PrivateData shows nodes only to its operators");
        return;
    }
    wire_put_string(answer, "");
    write_fields(answer);
}

static void write_job_nodes(const job_record_t *job, const char *profile, wire_writer_t *answer)
{
    wire_placement_t placement;
    if (!*profile && wire_placement_decode(job_env_placement(job), &placement))
        profile = placement.profile;
    wire_job_nodes_t nodes;
    char *text = allocation_describe(job, profile, &nodes) ? wire_job_nodes_encode(&nodes) : NULL;
    wire_put_string(answer, text ? "" : "the job's nodes are too many to describe");
    wire_put_string(answer, text);
    wire_job_nodes_free(&nodes);
    free(text);
}

static void write_for_srun(const job_record_t *job, const wire_question_t *question, uid_t user,
                           wire_writer_t *answer)
{
    if (!job || !IS_JOB_RUNNING(job) || (job->user_id != user && !validate_operator(user))) {
        wire_put_string(answer, "the controller has no such running job, or may not show it to you");
    } else if (question->kind == WIRE_QUERY_JOB_NODES) {
        write_job_nodes(job, question->profile, answer);
    } else {
        wire_put_string(answer, "");
        wire_put_u8(answer, allocation_has_step_of(job, question->srun_pid));
    }
}

static void write_about_job(const wire_question_t *question, uid_t user, wire_writer_t *answer)
{
    slurmctld_lock_t locks = {.conf = READ_LOCK, .job = READ_LOCK, .node = READ_LOCK, .part = READ_LOCK};
    lock_slurmctld(locks);
    // While a backup stands by or takes over, it may have no table of jobs for find_job_record to look in.
    bool has_jobs =
        job_list && list_count(job_list) && service_is_wanted() && !slurmctld_config.shutdown_time;
    const job_record_t *job = has_jobs ? find_job_record(question->job) : NULL;
    if (question->kind == WIRE_QUERY_WHY)
        why_write(job, user, answer);
    else
        write_for_srun(job, question, user, answer);
    unlock_slurmctld(locks);
}

void answers_write(const wire_question_t *question, uid_t user, wire_writer_t *answer)
{
    static double paid_until_s;
    // Steps leave half of the burst to sdwm.
    double burst_s = wire_query_is_sruns(question->kind) ? BURST_S / 2 : BURST_S;
    if (paid_until_s > clock_now_s() + burst_s / SHARE_OF_TIME) {
        wire_put_string(answer, WIRE_QUERY_BUSY);
        return;
    }
    double start_s = thread_time_s();
    if (question->kind == WIRE_QUERY_NODES)
        write_about_nodes(write_nodes, user, answer);
    else if (question->kind == WIRE_QUERY_BENCHMARKS)
        write_about_nodes(write_benchmarks, user, answer);
    else if (question->kind == WIRE_QUERY_PLACED)
        write_about_nodes(write_placed, user, answer);
    else if (question->kind == WIRE_QUERY_WHY || wire_query_is_sruns(question->kind))
        write_about_job(question, user, answer);
    else
        wire_put_string(answer, "select/dwm does not know that question; install one version of DWM");
    paid_until_s = fmax(paid_until_s, clock_now_s()) + (thread_time_s() - start_s) / SHARE_OF_TIME;
}
