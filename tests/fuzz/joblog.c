// SPDX-License-Identifier: GPL-2.0-or-later
// A joblog, for --resume. The input is also logged as a command, which a resumed run must then skip.
#include "sdwm/run/ledger/joblog.h"

#include "fuzz.h"
#include "sdwm/run/run.h"

static const options_t OPTIONS = {.joblog = "joblog", .resume = true};

static void read_log(void *context)
{
    joblog_t log;
    options_t looking = OPTIONS;
    looking.dry_run = true;
    joblog_open(&log, &looking);
    const history_t *history = &log.history;
    for (const history_entry_t *entry = history->entries; entry < history->entries + history->count; entry++)
        fuzz_assert(entry->number > 0 && entry->run_s >= 0 && entry->host < history->host_count);
    joblog_close(&log);
}

// Whatever the log held, torn line and all, it is sound after a run has added to it.
static void check_resume(const char *command)
{
    joblog_t log;
    job_t job = {.text = {.number = 1, .command = command}, .host = "n1"};
    joblog_open(&log, &OPTIONS);
    joblog_begin(&log);
    joblog_write(&log, &job, 0);
    joblog_close(&log);
    joblog_open(&log, &OPTIONS);
    fuzz_assert(joblog_skips(&log, &job.text) && log.skipped_failures == 0);
    joblog_close(&log);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *command = fuzz_text(data, size);
    fuzz_file(OPTIONS.joblog, data, size);
    int status = fuzz_catch_exit(read_log, NULL);
    fuzz_assert(status < 0 || status == RUN_EXIT_ERROR);
    if (status >= 0)
        fuzz_file(OPTIONS.joblog, "", 0);
    check_resume(command);
    free(command);
    return 0;
}
