// SPDX-License-Identifier: GPL-2.0-or-later
// The account of a run: takes each command's last word, and delivers its output, its log entry and the exit
// status.
#ifndef DWM_SDWM_RUN_LEDGER_H
#define DWM_SDWM_RUN_LEDGER_H

#include "sdwm/run/ledger/joblog.h"

typedef struct {
    const options_t *options;
    const char *list_name; // NULL if commands are not the lines of one
    joblog_t log;
    spool_t spool; // for output, and the jobs that wait their turn
    halt_counts_t counts;
    uint64_t cut; // commands that a signal to the job has cut short, which are neither done nor logged
    int cut_by;
    int halt_status; // -1 until --halt applies

    // With --keep-order, an array of extent_t by turn.
    wire_writer_t waiting;
    uint64_t first_waiting, next_turn;
    bool is_flushed;

    bool watches_running; // so that ledger_note_running must be called
} ledger_t;

void ledger_open(ledger_t *ledger, const options_t *options);
// `results` is the one folder of --results, which must last; or NULL.
void ledger_begin(ledger_t *ledger, const char *results);
// `printed` is of the job's try that is running. Output is kept there, unless it is to be printed now.
void ledger_take_output(ledger_t *ledger, job_t *job, printed_t *printed, const reply_output_t *output);
// Prints what has become due without new output: the command itself, or what has waited for its turn.
void ledger_note_running(ledger_t *ledger, job_t *job, printed_t *printed);
// Takes the job's output, but leaves the job to the caller.
void ledger_settle(ledger_t *ledger, job_t *job);
// For a job that will not reach its end: delivers what it had printed, and logs nothing.
void ledger_salvage(ledger_t *ledger, job_t *job);
// Delivers what still waits for a command that will not come.
void ledger_flush(ledger_t *ledger);
// Returns the exit status of a run that was not cut short.
int ledger_close(ledger_t *ledger);

#endif
