// SPDX-License-Identifier: GPL-2.0-or-later
#include "why.h"

#include <stdio.h>
#include <string.h>

#include "job_env.h"
#include "service.h"
#include "survey.h"

typedef struct {
    uint32_t id;
    const job_record_t *found;
} search_t;

static int match(void *record, void *context)
{
    search_t *search = context;
    if (((const job_record_t *)record)->job_id != search->id)
        return 0;
    search->found = record;
    return -1;
}

// The causes that the nodes do not show.
static void add_job_causes(const job_record_t *job, const place_t *place, char *sentence, size_t size)
{
    size_t used = strlen(sentence);
    if (job->priority == 0)
        snprintf(sentence, size, "it is held");
    else if (place->job.request.runtime_s > 0 && job->time_min && job->time_min < job->time_limit)
        snprintf(sentence + used, size - used,
                 "; backfill would cut its limit to --time-min, and so raise its floor");
    else if (job->het_job_id && place->job.floor > 0)
        snprintf(sentence + used, size - used, "; but its components may need the same fast nodes");
}

static void explain_wait(const job_record_t *job, bool name_nodes, wire_writer_t *answer)
{
    place_t place;
    char sentence[256] = "DWM leaves it to Slurm", text[WIRE_PLACEMENT_MAX_TEXT] = "";
    if (survey_waiting(job, &place)) {
        wire_placement_t placement;
        place_appraise(&place);
        place_explain_wait(&place, sentence, sizeof sentence);
        add_job_causes(job, &place, sentence, sizeof sentence);
        place_explain(&place, name_nodes, &placement);
        placement.job = job->job_id;
        wire_placement_encode(&placement, text);
    }
    wire_put_string(answer, sentence);
    wire_put_string(answer, text);
}

static void explain(const job_record_t *job, uid_t user, wire_writer_t *answer)
{
    bool is_operator = slurm_conf.private_data && validate_operator(user);
    if (!job || (slurm_conf.private_data & PRIVATE_DATA_JOBS && job->user_id != user && !is_operator)) {
        wire_put_string(answer, "the controller has no such job, or may not show it to you");
        return;
    }
    wire_put_string(answer, "");
    if (IS_JOB_PENDING(job)) {
        explain_wait(job, is_operator || !(slurm_conf.private_data & PRIVATE_DATA_NODES), answer);
    } else {
        wire_put_string(answer, "");
        wire_put_string(answer, job_env_placement(job));
    }
}

void why_write(uint32_t job, uid_t user, wire_writer_t *answer)
{
    slurmctld_lock_t locks = {.conf = READ_LOCK, .job = READ_LOCK, .node = READ_LOCK, .part = READ_LOCK};
    search_t search = {.id = job};
    lock_slurmctld(locks);
    // A backup that has stood down has freed its jobs, and find_job_record would not notice.
    if (job_list && service_is_wanted() && !slurmctld_config.shutdown_time)
        list_for_each(job_list, match, &search);
    explain(search.found, user, answer);
    unlock_slurmctld(locks);
}
