// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/news.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "report/peaks.h"
#include "sdwm/client/common.h"
#include "sdwm/run/farm/tail.h"

// So much of its progress goes untold if the dispatcher gets stuck.
static const double EVERY_S = 0.2;
// The list of what runs grows with the slots, so a large run sends it less often.
static const double SLOTS_A_SECOND = 2000;

enum {
    BATCH_BYTES = 64 << 10
};

// The standard error of one attempt.
struct job_errors {
    size_t slot;
    uint32_t failures;
    tail_t tail;
};

static struct {
    const crew_t *crew; // NULL unless there is a root to tell
    report_brief_t title;
    wire_writer_t ends, running;
    uint64_t ended;
    double run_s; // of those
    double due_s;
} news;

void news_begin(const crew_t *crew, const char *title)
{
    news.crew = crew;
    news.title = report_brief(title);
    news.due_s = -INFINITY;
}

void news_note_output(const slot_t *slot, const reply_output_t *output)
{
    job_t *job = slot_running(slot);
    if (!news.crew || output->stream != STREAM_ERR)
        return;
    size_t number = slot - news.crew->slots;
    if (!job->errors)
        job->errors = sdwm_need(calloc(1, sizeof *job->errors));
    if (job->errors->slot != number || job->errors->failures != job->failures)
        *job->errors = (struct job_errors){number, .failures = job->failures};
    tail_add(&job->errors->tail, output->data);
}

void news_note_peak(const slot_t *slot, uint64_t peak_bytes)
{
    slot_running(slot)->ending.peak_bytes = peak_bytes;
}

static void send_ends(void)
{
    sdwm_need(news.ends.failed ? NULL : &news);
    if (news.ends.size > 0)
        news.crew->send(MSG(status_ends, bytes_of(&news.ends)));
    news.ends.size = 0;
}

static const char *describe_failure(const job_t *job, char text[WIRE_TEXT_BYTES])
{
    const ending_t *ending = &job->ending;
    if (ending->is_over_memory)
        snprintf(text, WIRE_TEXT_BYTES, "over its memory on %s", job->host);
    else if (ending->exit_status == ENDING_TIMED_OUT)
        snprintf(text, WIRE_TEXT_BYTES, "timed out on %s", job->host);
    else if (ending->signal)
        snprintf(text, WIRE_TEXT_BYTES, "killed by signal %d on %s", ending->signal, job->host);
    else
        snprintf(text, WIRE_TEXT_BYTES, "exit status %d on %s", ending->exit_status, job->host);
    return text;
}

void news_note_end(const job_t *job)
{
    if (!news.crew || job->ending.cut_by)
        return;
    char reason[WIRE_TEXT_BYTES];
    report_brief_t brief = report_brief(job->text.command);
    status_command_t command = {.id = job->text.number,
                                .result = STATUS_DONE,
                                .node = job->host,
                                .command = brief.text,
                                .elapsed_s = job->ending.run_s,
                                .peak_bytes = job->ending.peak_bytes};
    if (!job_succeeded(job)) {
        command.result = STATUS_FAILED;
        command.exit_status = job->ending.exit_status;
        command.signal = job->ending.signal;
        command.reason = describe_failure(job, reason);
        if (job->errors && job->errors->failures + 1 >= job->failures)
            command.error_tail = job->errors->tail.text;
    }
    news.ended++;
    news.run_s += job->ending.run_s;
    message_put(&news.ends, (message_t){&status_command_type, &command});
    if (news.ends.size >= BATCH_BYTES)
        send_ends();
}

void news_note_poll(void)
{
    news.due_s = -INFINITY;
}

bool news_are_due(double *due_s)
{
    if (news.crew && clock_now_s() < news.due_s)
        *due_s = fmin(*due_s, news.due_s);
    return news.crew && clock_now_s() >= news.due_s;
}

// Returns how many run, and gives the time for which the latest has.
static uint64_t list_running(double *youngest_s)
{
    double now_s = clock_now_s();
    uint64_t count = 0;
    news.running.size = 0;
    for (const slot_t *slot = news.crew->slots; slot < news.crew->slots + news.crew->slot_count; slot++) {
        const job_t *job = slot_running(slot);
        // A command with copies counts once.
        if (!job || job->is_settled || &news.crew->slots[*job->held_by] != slot)
            continue;
        *youngest_s = fmin(*youngest_s, now_s - slot->began_s);
        if (++count > STATUS_MOST_RUNNING)
            continue;
        report_brief_t brief = report_brief(job->text.command);
        message_put(&news.running, MSG(status_command, .id = job->text.number, .node = slot->host->name,
                                       .command = brief.text, .elapsed_s = now_s - slot->began_s,
                                       .peak_bytes = job->ending.peak_bytes));
    }
    sdwm_need(news.running.failed ? NULL : &news);
    return count;
}

// The last command to start should take as long as the others have. Once it has taken longer, nobody knows.
static double estimate_left_s(news_state_t state, uint64_t waiting, double youngest_s)
{
    if (state.state != WORK_OPEN || news.ended == 0)
        return NAN;
    double left_s = news.run_s / news.ended + (waiting > 0 ? state.dealing_s : -youngest_s);
    return left_s >= 0 && isfinite(left_s) ? left_s : NAN;
}

void news_send(news_state_t state)
{
    if (!news.crew)
        return;
    double youngest_s = INFINITY;
    uint64_t running = list_running(&youngest_s), waiting = state.not_done - MIN(running, state.not_done);
    send_ends();
    news.crew->send(MSG(status_news, state.state, news.title.text, waiting, running,
                        estimate_left_s(state, waiting, youngest_s), bytes_of(&news.running)));
    news.due_s = clock_now_s() + fmax(EVERY_S, running / SLOTS_A_SECOND);
    if (state.state >= WORK_FINISHED)
        news.crew = NULL;
}
