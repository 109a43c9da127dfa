// SPDX-License-Identifier: GPL-2.0-or-later
// The joblog, in GNU parallel's format. Each entry is one write, made after the command's output is out.
#ifndef DWM_SDWM_RUN_JOBLOG_H
#define DWM_SDWM_RUN_JOBLOG_H

#include "sdwm/run/job.h"
#include "sdwm/run/ledger/history.h"
#include "sdwm/run/ledger/spare.h"
#include "sdwm/run/options.h"

typedef struct {
    const options_t *options;
    int fd; // -1 without --joblog
    bool is_regular, resumes, is_unfinished;
    history_t history;
    uint64_t skipped, skipped_failures;
    spare_t spare;
} joblog_t;

// All of these die if the file fails. It is not changed before joblog_begin.
void joblog_open(joblog_t *log, const options_t *options);
// Whether a resumed run can do without this command. Call it for each, in the order of the list.
bool joblog_skips(joblog_t *log, const job_text_t *job);
// Moves an old log aside, or mends the end of one that goes on.
void joblog_begin(joblog_t *log);
void joblog_write(joblog_t *log, const job_t *job, uint64_t output_bytes);
void joblog_close(joblog_t *log);

// For a run that is cut short. Never dies.
void joblog_say_how_to_resume(joblog_t *log);
// For a run in which a node was at fault.
void joblog_say_how_to_retry(joblog_t *log);

#endif
