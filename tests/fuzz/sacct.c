// SPDX-License-Identifier: GPL-2.0-or-later
// The output of sacct, as sdwm replay reads it.
#include "sdwm/admin/sacct.h"

#include "fuzz.h"

static void check_job(const sacct_t *history, const sacct_job_t *job)
{
    fuzz_assert(isfinite(job->submit_s) && (job == history->jobs || job[-1].submit_s <= job->submit_s));
    fuzz_assert(isfinite(job->elapsed_s) && job->elapsed_s >= 1 && job->cpus > 0);
    fuzz_assert(isfinite(job->limit_s) && job->limit_s >= 0);
    fuzz_assert(job->memory_mib >= 0 && job->memory_mib < (double)INT64_MAX);
    fuzz_assert(job->partition < history->texts.size && job->node_list < history->texts.size);
    fuzz_assert(!strchr(sacct_text(history, job->id), '.'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = fopen(fuzz_file("history", data, size), "r");
    fuzz_assert(file);
    sacct_t history;
    bool is_read = sacct_read(file, &history);
    fclose(file);
    fuzz_assert(is_read || (*history.error && fuzz_is_printable(history.error)));
    for (size_t i = 0; is_read && i < history.count; i++)
        check_job(&history, &history.jobs[i]);
    for (const sacct_skipped_t *skipped = history.skipped; skipped < history.skipped + SACCT_REASONS;
         skipped++)
        for (size_t i = 0; i < skipped->count && i < SACCT_EXAMPLES; i++)
            fuzz_assert(*skipped->examples[i] && fuzz_is_printable(skipped->examples[i]));
    sacct_free(&history);
    return 0;
}
