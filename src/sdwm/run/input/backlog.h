// SPDX-License-Identifier: GPL-2.0-or-later
// The commands that have been read and not yet handed out. Only a bounded number are read ahead.
#ifndef DWM_SDWM_RUN_BACKLOG_H
#define DWM_SDWM_RUN_BACKLOG_H

#include "sdwm/run/input/input.h"
#include "sdwm/run/ledger/joblog.h"

typedef struct {
    input_t *input;
    joblog_t *log;
    rows_status_t status; // the input's last
    spool_t spool;
    wire_writer_t entries;
    size_t first;
    uint64_t taken_in;
    double estimate_s; // of all that wait
} backlog_t;

// Both die if the input is bad. The first reads what is there; with --longest-first it waits for the whole
// list.
void backlog_open(backlog_t *backlog, const options_t *options, joblog_t *log);

// Reads some more, without waiting, and returns how many commands that gave.
uint64_t backlog_read(backlog_t *backlog);
bool backlog_wants_more(const backlog_t *backlog);
// Whether it is full, and the list comes from another process.
bool backlog_holds_up_writer(const backlog_t *backlog);

size_t backlog_count(const backlog_t *backlog);
double backlog_first_estimate_s(const backlog_t *backlog);
// `at` counts from 0, and is below their number. Only the first and the last are cheap to take.
job_t *backlog_take(backlog_t *backlog, size_t at);
// A copy, which the caller frees.
job_t *backlog_peek(backlog_t *backlog, size_t at);

// Puts the longest first. `speed_of` gives a host's speed, or 1 if that is unknown.
void backlog_order(backlog_t *backlog, const history_t *history, double (*speed_of)(const char *, void *),
                   void *argument);

#endif
