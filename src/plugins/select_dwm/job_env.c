// SPDX-License-Identifier: GPL-2.0-or-later
#include "job_env.h"

#include <string.h>

static char **find(char **entries, uint32_t count, const char *prefix)
{
    for (uint32_t i = 0; entries && i < count; i++)
        if (entries[i] && !strncmp(entries[i], prefix, strlen(prefix)))
            return &entries[i];
    return NULL;
}

place_request_t job_env_request(const job_record_t *job, const conf_t *conf)
{
    place_request_t request;
    char **entry = find(job->spank_job_env, job->spank_job_env_size, PLACE_REQUEST_ENV "=");
    if (entry && place_request_decode(strchr(*entry, '=') + 1, &request))
        return request;
    return (place_request_t){.policy = conf_partition_policy(conf, job->part_ptr->name)};
}

static char **find_placement(const job_details_t *details)
{
    return details ? find(details->env_sup, details->env_cnt, WIRE_PLACEMENT_ENV "=") : NULL;
}

void job_env_set_placement(job_record_t *job, const wire_placement_t *placement)
{
    job_details_t *details = job->details;
    char **old = find_placement(details);
    if (old) {
        xfree(*old);
        *old = details->env_sup[--details->env_cnt];
        details->env_sup[details->env_cnt] = NULL;
    }
    if (!details || !placement)
        return;
    char text[WIRE_PLACEMENT_MAX_TEXT];
    wire_placement_encode(placement, text);
    xrecalloc(details->env_sup, details->env_cnt + 2, sizeof *details->env_sup);
    details->env_sup[details->env_cnt++] = xstrdup_printf(WIRE_PLACEMENT_ENV "=%s", text);
}

const char *job_env_placement(const job_record_t *job)
{
    char **entry = find_placement(job->details);
    return entry ? strchr(*entry, '=') + 1 : NULL;
}
