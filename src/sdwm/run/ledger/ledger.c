// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/ledger/ledger.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/run/ledger/live.h"
#include "sdwm/run/ledger/output.h"
#include "sdwm/run/ledger/progress.h"
#include "sdwm/run/ledger/results.h"
#include "sdwm/run/run.h"

enum {
    NAMED_FAILURES = 20,
    SHOWN_COMMAND_BYTES = 100,
};

// In `waiting`, for a turn that has nothing more to deliver.
static const extent_t DELIVERED = {.offset = 1};

void ledger_open(ledger_t *ledger, const options_t *options)
{
    *ledger =
        (ledger_t){.options = options,
                   .halt_status = -1,
                   .watches_running = options_is_live(options) && (options->verbose || options->keep_order)};
    if (options->tmpdir)
        spool_check_folder(options->tmpdir);
    joblog_open(&ledger->log, options);
}

void ledger_begin(ledger_t *ledger, const char *results)
{
    if (results)
        results_make_folder(results);
    if (!ledger->options->tmpdir)
        ledger->spool.folder = results;
    joblog_begin(&ledger->log);
}

static bool is_live(const ledger_t *ledger, const job_t *job)
{
    return options_is_live(ledger->options) &&
           (!ledger->options->keep_order || ledger->is_flushed || job->turn == ledger->next_turn);
}

void ledger_take_output(ledger_t *ledger, job_t *job, printed_t *printed, const reply_output_t *output)
{
    int stream = output->stream == STREAM_OUT ? STREAM_OUT : STREAM_ERR;
    if (is_live(ledger, job))
        live_add(&ledger->spool, job, printed, ledger->options, stream, output->data);
    else
        spool_append(&ledger->spool, &printed->extents[stream], output->data.data, output->data.size);
}

void ledger_note_running(ledger_t *ledger, job_t *job, printed_t *printed)
{
    if (is_live(ledger, job) && (ledger->options->verbose || printed_has_any(printed)))
        live_begin(&ledger->spool, job, printed, ledger->options);
}

static void name_ending(const ledger_t *ledger, const job_t *job)
{
    char how[64], where[300];
    int status = job->ending.exit_status, cut_by = job->ending.cut_by;
    if (cut_by && status > 0 && status != 128 + cut_by)
        sprintf(how, "exit status %d after %s", status, sdwm_signal_name(cut_by));
    else if (cut_by)
        sprintf(how, "cut short by %s", sdwm_signal_name(cut_by));
    else if (status == ENDING_TIMED_OUT)
        sprintf(how, "timed out after %g s", job_timeout_s(job, ledger->options->timeout_s));
    else if (job->ending.is_over_memory)
        sprintf(how, "over its %u MiB of memory", job->text.needs.mem_mib);
    else if (job->ending.signal)
        sprintf(how, "killed by signal %d", job->ending.signal);
    else
        sprintf(how, "exit status %d", status);
    if (ledger->list_name)
        snprintf(where, sizeof where, "%.256s:%" PRIu64, ledger->list_name, job->text.line);
    else
        sprintf(where, "command %" PRIu64, job->text.number);
    bool is_local = !strcmp(job->host, ":");
    sdwm_say("%s: %s%s%s: %.*s%s", where, how, is_local ? "" : " on ", is_local ? "" : job->host,
             SHOWN_COMMAND_BYTES, job->text.command,
             strlen(job->text.command) > SHOWN_COMMAND_BYTES ? "..." : "");
}

// The entry comes last, so that a command in the log has had its output delivered.
static void deliver(ledger_t *ledger, job_t *job)
{
    uint64_t output_bytes = output_deliver(&ledger->spool, job, ledger->options);
    if (!job->ending.cut_by)
        joblog_write(&ledger->log, job, output_bytes);
}

// `all` passes over the turns that have not come.
static void deliver_waiting(ledger_t *ledger, bool all)
{
    extent_t *turns = (extent_t *)ledger->waiting.data;
    size_t count = ledger->waiting.size / sizeof *turns, at = ledger->next_turn - ledger->first_waiting;
    while (at < count && (all || turns[at].offset || turns[at].size)) {
        extent_t stored = turns[at++];
        ledger->next_turn++;
        if (stored.size) {
            job_t *job = job_load(&ledger->spool, stored);
            deliver(ledger, job);
            job_free(job);
        }
    }
    if (at > count / 2) {
        memmove(turns, turns + at, ledger->waiting.size = (count - at) * sizeof *turns);
        ledger->first_waiting = ledger->next_turn;
    }
}

static void deliver_in_turn(ledger_t *ledger, job_t *job)
{
    if (!ledger->options->keep_order || ledger->options->results || ledger->is_flushed) {
        deliver(ledger, job);
        return;
    }
    extent_t stored = DELIVERED;
    if (job->turn == ledger->next_turn || !(ledger->options->verbose || printed_has_any(&job->printed)))
        deliver(ledger, job);
    else
        stored = job_store(&ledger->spool, &job->text, job->turn, job);
    size_t at = job->turn - ledger->first_waiting;
    while (ledger->waiting.size <= at * sizeof stored && !ledger->waiting.failed)
        wire_put_raw(&ledger->waiting, &(extent_t){0}, sizeof stored);
    ((extent_t *)sdwm_text(&ledger->waiting))[at] = stored;
    deliver_waiting(ledger, false);
}

void ledger_settle(ledger_t *ledger, job_t *job)
{
    deliver_in_turn(ledger, job);
    if (job->ending.cut_by) {
        ledger->cut_by = job->ending.cut_by;
        if (++ledger->cut <= NAMED_FAILURES)
            name_ending(ledger, job);
        return;
    }
    if (job_succeeded(job))
        ledger->counts.succeeded++;
    else if (++ledger->counts.failed <= NAMED_FAILURES)
        name_ending(ledger, job);
    int last = job->ending.signal ? 128 + job->ending.signal : job->ending.exit_status;
    if (ledger->halt_status < 0)
        ledger->halt_status = halt_status(&ledger->options->halt, ledger->counts, last);
}

void ledger_salvage(ledger_t *ledger, job_t *job)
{
    job->ending.cut_by = SIGTERM;
    if (printed_has_any(&job->printed))
        deliver_in_turn(ledger, job);
}

void ledger_flush(ledger_t *ledger)
{
    ledger->is_flushed = true;
    deliver_waiting(ledger, true);
    progress_end(ledger->counts);
}

int ledger_close(ledger_t *ledger)
{
    uint64_t failed = ledger->counts.failed, earlier = ledger->log.skipped_failures;
    if (failed)
        sdwm_say("%" PRIu64 " of %" PRIu64 " commands failed%s", failed, failed + ledger->counts.succeeded,
                 failed > NAMED_FAILURES ? "; the first 20 are named above" : "");
    if (earlier)
        sdwm_say("skipped %" PRIu64
                 " that failed earlier, which count in the exit status; --resume-failed runs them again",
                 earlier);
    joblog_close(&ledger->log);
    spool_close(&ledger->spool);
    wire_writer_free(&ledger->waiting);
    if (ledger->halt_status >= 0)
        return ledger->halt_status;
    failed += earlier;
    return failed < RUN_EXIT_MANY_FAILED ? (int)failed : RUN_EXIT_MANY_FAILED;
}
