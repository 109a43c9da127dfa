// SPDX-License-Identifier: GPL-2.0-or-later
#include "why.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "components.h"
#include "job_env.h"
#include "reasons.h"
#include "survey.h"

enum {
    MAX_CAUSE_BYTES = 256
};

// Why Slurm does not try the job at all, or NULL.
static const char *slurms_cause(const job_record_t *job)
{
    if (job->priority == 0 && job->state_reason == FAIL_BAD_CONSTRAINTS)
        return "Slurm found that it cannot run, and tries again only after scontrol update or release";
    if (job->priority == 0 && job->state_reason == WAIT_HELD)
        return "it is held, and starts only after an admin's scontrol release";
    if (job->priority == 0)
        return "it is held, and starts only after scontrol release";
    if (job->state_reason == WAIT_DEP_INVALID)
        return "its --dependency can never be met";
    if (job->details && job->details->dependency && *job->details->dependency)
        return "its --dependency is not met yet";
    if (job->details && job->details->begin_time > time(NULL))
        return "its start time has not come";
    if (job->state_reason == WAIT_ARRAY_TASK_LIMIT)
        return "its array already runs as many tasks at once as its % limit allows";
    return NULL;
}

// Returns false if the job's floor does not keep it waiting. Lack of room is no matter until Slurm tries it.
static bool explain_floor(const job_record_t *job, const place_t *place, char *text, size_t size)
{
    if (slurms_cause(job) && place_outlook(place) == PLACE_WITHIN_REACH)
        return false;
    return place_explain_wait(place, text, size);
}

// A heterogeneous job starts all at once.
static bool explain_other_components(const job_record_t *job, char *text, size_t size)
{
    for (const job_record_t *other = NULL; (other = components_next(job, other));) {
        place_t place;
        char cause[MAX_CAUSE_BYTES];
        if (other == job || !survey_waiting(other, &place))
            continue;
        place_appraise(&place);
        if (explain_floor(other, &place, cause, sizeof cause)) {
            snprintf(text, size, "component %u cannot start: %s", other->het_job_offset, cause);
            return true;
        }
    }
    return false;
}

// What else a floor may do, which the nodes do not show.
static const char *remark(const job_record_t *job, const place_t *place, bool lacks_room)
{
    if (place->job.floor == 0 || slurms_cause(job) || place_outlook(place) != PLACE_WITHIN_REACH)
        return "";
    if (place->job.request.runtime_s > 0 && job->time_min && job->time_min < job->time_limit)
        return "; backfill would cut its time limit to --time-min, which would raise its floor";
    return job->het_job_id && !lacks_room ? "; its components may also be competing for the same fast nodes"
                                          : "";
}

// For a job that Slurm may try, these reasons are left from before it could.
static bool reason_is_outdated(const job_record_t *job)
{
    return job->state_reason == WAIT_DEPENDENCY || job->state_reason == WAIT_TIME ||
           job->state_reason == WAIT_HELD || job->state_reason == WAIT_HELD_USER;
}

static void explain_slurms_reason(const job_record_t *job, const char *more, char *text, size_t size)
{
    const char *cause = slurms_cause(job);
    if (job->state_reason == WAIT_NO_REASON || (!cause && reason_is_outdated(job))) {
        snprintf(text, size, "%s%s", cause ? cause : "Slurm has not yet started it or given a reason", more);
        return;
    }
    const char *name = name_of_reason(job->state_reason);
    // Slurm also says Resources, with a description, if the nodes are down or kept for another partition.
    if (!cause && job->state_reason == WAIT_RESOURCES && job->state_desc)
        cause = "the nodes that it needs are not available";
    snprintf(text, size, "%s (Slurm's reason: %.200s)%s", cause ? cause : reasons_explain(name),
             job->state_desc ? job->state_desc : name, more);
}

static void explain_wait(const job_record_t *job, bool name_nodes, wire_writer_t *answer)
{
    place_t place;
    char cause[MAX_CAUSE_BYTES], sentence[2 * MAX_CAUSE_BYTES], text[WIRE_PLACEMENT_MAX_TEXT] = "";
    const char *more = "", *of_slurm = slurms_cause(job);
    bool by_floor = false;
    if (survey_waiting(job, &place)) {
        wire_placement_t placement;
        place_appraise(&place);
        by_floor = explain_floor(job, &place, cause, sizeof cause);
        more = remark(job, &place, by_floor);
        place_explain(&place, name_nodes, &placement);
        placement.job = job->job_id;
        wire_placement_encode(&placement, text);
    }
    if (!by_floor)
        by_floor = explain_other_components(job, cause, sizeof cause);

    if (by_floor && of_slurm)
        snprintf(sentence, sizeof sentence, "%s; besides, %s", of_slurm, cause);
    else if (by_floor)
        snprintf(sentence, sizeof sentence, "%s%s", cause, more);
    else
        explain_slurms_reason(job, more, sentence, sizeof sentence);
    wire_put_string(answer, sentence);
    wire_put_string(answer, text);
}

void why_write(const job_record_t *job, uid_t user, wire_writer_t *answer)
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
