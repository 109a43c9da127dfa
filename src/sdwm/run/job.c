// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/job.h"

#include <stdlib.h>

#include "sdwm/client/common.h"

extent_t job_store(spool_t *spool, const job_text_t *text, uint64_t turn, job_t *finished)
{
    static wire_writer_t packed;
    packed.size = 0;
    wire_put_u64(&packed, turn);
    wire_put_u64(&packed, text->number);
    wire_put_u64(&packed, text->line);
    wire_put_string(&packed, text->command);
    wire_put_string(&packed, text->tag);
    wire_put_string(&packed, text->folder);
    wire_put_string(&packed, text->workdir);
    wire_put_bytes(&packed, &text->needs,
                   needs_are_equal(text->needs, (needs_t){0}) ? 0 : sizeof text->needs);
    if (finished) {
        message_put(&packed, (message_t){&ending_type, &finished->ending});
        wire_put_string(&packed, finished->host);
        for (int i = 0; i < STREAMS; i++) {
            wire_put_bytes(&packed, finished->printed.extents[i].data, finished->printed.extents[i].size);
            wire_writer_free(&finished->printed.extents[i]);
        }
    }
    return spool_add(spool, sdwm_text(&packed), packed.size);
}

job_t *job_peek(spool_t *spool, extent_t extent)
{
    job_t *job = sdwm_need(calloc(1, sizeof *job + extent.size));
    spool_read(spool, extent, job->packed);
    wire_reader_t packed = wire_reader(job->packed, extent.size);
    job->turn = wire_get_u64(&packed);
    job->text.number = wire_get_u64(&packed);
    job->text.line = wire_get_u64(&packed);
    job->text.command = wire_get_string(&packed);
    job->text.tag = wire_get_string(&packed);
    job->text.folder = wire_get_string(&packed);
    job->text.workdir = wire_get_string(&packed);
    size_t needs_size;
    const void *needs = wire_get_bytes(&packed, &needs_size);
    if (needs_size == sizeof job->text.needs)
        memcpy(&job->text.needs, needs, needs_size);
    if (packed.left == 0)
        return job;
    message_next(&packed, &ending_type, &job->ending);
    job->host = wire_get_string(&packed);
    for (int i = 0; i < STREAMS; i++) {
        size_t size;
        const void *extents = wire_get_bytes(&packed, &size);
        wire_put_raw(&job->printed.extents[i], extents, size);
        sdwm_need(job->printed.extents[i].failed ? NULL : job);
    }
    return job;
}

job_t *job_load(spool_t *spool, extent_t extent)
{
    job_t *job = job_peek(spool, extent);
    spool_drop(spool, extent);
    return job;
}

void job_free(job_t *job)
{
    for (int i = 0; i < STREAMS; i++)
        wire_writer_free(&job->printed.extents[i]);
    free(job->errors);
    free(job);
}

double job_timeout_s(const job_t *job, double timeout_s)
{
    uint32_t time_s = job->text.needs.time_s;
    return time_s > 0 && (timeout_s == 0 || time_s < timeout_s) ? time_s : timeout_s;
}

bool job_succeeded(const job_t *job)
{
    return job->ending.exit_status == 0 && job->ending.signal == 0 && !job->ending.cut_by;
}

bool job_has_failed_on(const job_t *job, uint32_t node)
{
    for (uint32_t i = 0; i < job->failures && i < JOB_REMEMBERED_NODES; i++)
        if (job->failed_on[i] == node)
            return true;
    return false;
}

job_t *job_pop(job_list_t *list)
{
    job_t *job = STAILQ_FIRST(list);
    if (job)
        STAILQ_REMOVE_HEAD(list, queued);
    return job;
}
