// SPDX-License-Identifier: GPL-2.0-or-later
#include "job_env.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "allocation.h"
#include "common/clock.h"
#include "common/printable.h"
#include "place/step.h"
#include "wire/auth.h"
#include "wire/job.h"
#include "wire/job_nodes.h"

// srun takes a SPANK option from the variable that is this, and then its name.
#define OPTION_PREFIX "SLURM_SPANK__SLURM_SPANK_OPTION_dwm_"

static char **find(char **entries, uint32_t count, const char *prefix)
{
    for (uint32_t i = 0; entries && i < count; i++)
        if (entries[i] && !strncmp(entries[i], prefix, strlen(prefix)))
            return &entries[i];
    return NULL;
}

// NULL if there are none, or if sbatch has made a request from its own.
static const char *find_flags(const job_record_t *job)
{
    char **entry = find(job->spank_job_env, job->spank_job_env_size, PLACE_FLAGS_ENV "=");
    if (!entry || find(job->spank_job_env, job->spank_job_env_size, PLACE_REQUEST_ENV "="))
        return NULL;
    return strchr(*entry, '=') + 1;
}

bool job_env_has_mistake(const job_record_t *job)
{
    // A held job that is released keeps coming back.
    static wire_rate_t logged = {.per_s = 0.2, .burst = 10};
    // Slurm tests a job several times before it refuses it.
    static uint32_t logged_id;
    place_request_t request;
    char mistake[PLACE_REQUEST_MAX_TEXT];
    const char *flags = find_flags(job);
    if (!flags || place_read_flags(flags, &request, NULL, NULL, mistake))
        return false;
    wire_make_printable(mistake);
    if (job->job_id != logged_id && wire_rate_allows(&logged, clock_now_s())) {
        slurm_info("dwm: refusing job %u of user %u, because of a bad value in " PLACE_FLAGS_ENV ": %s",
                   job->job_id, job->user_id, mistake);
        logged_id = job->job_id;
    }
    return true;
}

place_request_t job_env_request(const job_record_t *job, const conf_t *conf)
{
    place_request_t request;
    char **entry = find(job->spank_job_env, job->spank_job_env_size, PLACE_REQUEST_ENV "=");
    if (entry && place_request_decode(strchr(*entry, '=') + 1, &request))
        return request;
    char mistake[PLACE_REQUEST_MAX_TEXT];
    const char *flags = find_flags(job);
    if (flags && place_read_flags(flags, &request, NULL, NULL, mistake))
        return request;
    return (place_request_t){.policy = conf_partition_policy(conf, job->part_ptr->name)};
}

bool job_env_has_flags(const job_record_t *job)
{
    return find(job->spank_job_env, job->spank_job_env_size, PLACE_REQUEST_ENV "=") || find_flags(job);
}

double job_env_allowed_s(const job_record_t *job)
{
    uint32_t minutes = job->time_limit != NO_VAL               ? job->time_limit
                       : job->part_ptr->default_time != NO_VAL ? job->part_ptr->default_time
                                                               : job->part_ptr->max_time;
    double limit_s = minutes && minutes < NO_VAL ? 60.0 * minutes : INFINITY;
    return job->deadline && job->deadline != NO_VAL ? fmin(limit_s, difftime(job->deadline, time(NULL)))
                                                    : limit_s;
}

double job_env_floor(const job_record_t *job, const conf_t *conf)
{
    place_request_t request = job_env_request(job, conf);
    return request.policy == PLACE_OFF ? 0 : place_request_floor(&request, job_env_allowed_s(job));
}

static char **find_placement(const job_details_t *details)
{
    return details ? find(details->env_sup, details->env_cnt, WIRE_PLACEMENT_ENV "=") : NULL;
}

// A job that is requeued still has those of its last start.
static void unset(job_details_t *details, const char *prefix)
{
    for (char **old; (old = find(details->env_sup, details->env_cnt, prefix));) {
        xfree(*old);
        *old = details->env_sup[--details->env_cnt];
        details->env_sup[details->env_cnt] = NULL;
    }
}

static void add(job_details_t *details, const char *name, const char *value)
{
    xrecalloc(details->env_sup, details->env_cnt + 2, sizeof *details->env_sup);
    details->env_sup[details->env_cnt++] = xstrdup_printf("%s=%s", name, value);
}

// As sbatch would, so that the job's steps have the flag too.
static void pass_flag_on(const char *flag, const char *value, void *details)
{
    char name[96];
    snprintf(name, sizeof name, OPTION_PREFIX "%s", flag);
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    add(details, name, value);
}

static uint32_t stated(uint32_t count, uint32_t none)
{
    return count < none ? count : 0;
}

static wire_job_t describe(const job_record_t *job)
{
    const job_details_t *details = job->details;
    const char *options[WIRE_GPU_OPTION_COUNT] = {job->tres_per_job, job->tres_per_node, job->tres_per_socket,
                                                  job->tres_per_task, job->cpus_per_tres};
    wire_job_t facts = {.id = job->job_id,
                        .nodes = job->node_bitmap ? bit_set_count(job->node_bitmap) : 0,
                        .tasks = stated(details->num_tasks, NO_VAL),
                        .tasks_per_node = stated(details->ntasks_per_node, NO_VAL16),
                        .cpus_per_task = stated(details->cpus_per_task, NO_VAL16),
                        .end_at = job->end_time,
                        .deadline = job->deadline == NO_VAL ? 0 : job->deadline};
    for (int option = 0; option < WIRE_GPU_OPTION_COUNT; option++)
        if (options[option] && strstr(options[option], "gpu"))
            facts.gpu_options |= 1U << option;
    return facts;
}

void job_env_set_placement(job_record_t *job, const wire_placement_t *placement)
{
    job_details_t *details = job->details;
    if (!details)
        return;
    unset(details, WIRE_PLACEMENT_ENV "=");
    unset(details, WIRE_JOB_ENV "=");
    unset(details, WIRE_JOB_NODES_ENV "=");
    unset(details, OPTION_PREFIX);
    char text[WIRE_PLACEMENT_MAX_TEXT];
    const char *flags = find_flags(job);
    if (flags)
        place_read_flags(flags, &(place_request_t){0}, pass_flag_on, details, text);
    if (!placement)
        return;
    wire_placement_encode(placement, text);
    add(details, WIRE_PLACEMENT_ENV, text);
    wire_job_t facts = describe(job);
    wire_job_encode(&facts, text);
    add(details, WIRE_JOB_ENV, text);
}

void job_env_set_nodes(job_record_t *job)
{
    // A job of one node has no choice to make for its steps, and without flags it has no report.
    bool has_flags = job_env_has_flags(job);
    wire_placement_t placement;
    if (!job->job_resrcs || (job->job_resrcs->nhosts < 2 && !has_flags) ||
        !wire_placement_decode(job_env_placement(job), &placement))
        return;
    wire_job_nodes_t nodes;
    char *text = allocation_describe(job, placement.profile, &nodes) ? wire_job_nodes_encode(&nodes) : NULL;
    if (text)
        add(job->details, WIRE_JOB_NODES_ENV, text);
    free(text);
    wire_job_nodes_free(&nodes);
}

const char *job_env_placement(const job_record_t *job)
{
    char **entry = find_placement(job->details);
    return entry ? strchr(*entry, '=') + 1 : NULL;
}
