// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/backlog.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sdwm/client/common.h"

enum {
    // Enough to check and count nearly any list before it starts, and no threat to memory or disk from an
    // endless one.
    AHEAD_COMMANDS = 2000000,
    AHEAD_BYTES = 1 << 30,
    BATCH_COMMANDS = 4096, // between looks at everything else
};

typedef struct {
    uint64_t offset;
    uint32_t size;
    float estimate_s;
} entry_t;

static entry_t *entries_of(const backlog_t *backlog)
{
    return (entry_t *)backlog->entries.data + backlog->first;
}

size_t backlog_count(const backlog_t *backlog)
{
    return backlog->entries.size / sizeof(entry_t) - backlog->first;
}

static bool has_more(const backlog_t *backlog)
{
    return backlog->status == ROWS_MORE || backlog->status == ROWS_WAIT;
}

bool backlog_wants_more(const backlog_t *backlog)
{
    return has_more(backlog) && backlog_count(backlog) < AHEAD_COMMANDS &&
           backlog->spool.live_bytes < AHEAD_BYTES;
}

bool backlog_holds_up_writer(const backlog_t *backlog)
{
    struct stat file;
    return has_more(backlog) && !backlog_wants_more(backlog) && fstat(input_fd(backlog->input), &file) == 0 &&
           !S_ISREG(file.st_mode);
}

uint64_t backlog_read(backlog_t *backlog)
{
    uint64_t before = backlog->taken_in;
    job_text_t text;
    for (int i = 0; i < BATCH_COMMANDS && backlog_wants_more(backlog); i++) {
        if ((backlog->status = input_next(backlog->input, &text)) != ROWS_MORE)
            break;
        if (joblog_skips(backlog->log, &text))
            continue;
        extent_t stored = job_store(&backlog->spool, &text, backlog->taken_in++, NULL);
        wire_put_raw(&backlog->entries, &(entry_t){stored.offset, stored.size, 0}, sizeof(entry_t));
        sdwm_need(backlog->entries.failed ? NULL : backlog);
    }
    return backlog->taken_in - before;
}

void backlog_open(backlog_t *backlog, const options_t *options, joblog_t *log)
{
    *backlog = (backlog_t){.input = input_open(options), .log = log, .status = ROWS_MORE};
    while (backlog_wants_more(backlog) && (backlog->status == ROWS_MORE || options->longest_first)) {
        if (backlog->status == ROWS_WAIT)
            poll(&(struct pollfd){.fd = input_fd(backlog->input), .events = POLLIN}, 1, -1);
        backlog_read(backlog);
    }
    if (backlog->status == ROWS_ERROR)
        sdwm_abort();
}

double backlog_first_estimate_s(const backlog_t *backlog)
{
    return backlog_count(backlog) ? entries_of(backlog)->estimate_s : 0;
}

job_t *backlog_peek(backlog_t *backlog, size_t at)
{
    const entry_t *entry = &entries_of(backlog)[at];
    return job_peek(&backlog->spool, (extent_t){entry->offset, entry->size});
}

job_t *backlog_take(backlog_t *backlog, size_t at)
{
    size_t count = backlog_count(backlog);
    entry_t *entries = entries_of(backlog), entry = entries[at];
    if (at == 0) {
        backlog->first++;
    } else {
        memmove(entries + at, entries + at + 1, (count - at - 1) * sizeof entry);
        backlog->entries.size -= sizeof entry;
    }
    if (backlog->first > count) {
        memmove(backlog->entries.data, entries_of(backlog),
                backlog->entries.size = (count - 1) * sizeof entry);
        backlog->first = 0;
    }
    job_t *job = job_load(&backlog->spool, (extent_t){entry.offset, entry.size});
    job->estimate_s = entry.estimate_s;
    backlog->estimate_s -= entry.estimate_s;
    return job;
}

static int longest_first(const void *left, const void *right)
{
    const entry_t *a = left, *b = right;
    if (a->estimate_s != b->estimate_s)
        return a->estimate_s > b->estimate_s ? -1 : 1;
    return a->offset < b->offset ? -1 : 1;
}

// A command that the log lacks may be long, so it goes with the longest.
void backlog_order(backlog_t *backlog, const history_t *history, double (*speed_of)(const char *, void *),
                   void *argument)
{
    double *speeds = sdwm_need(calloc(history->host_count + 1, sizeof *speeds));
    for (uint32_t i = 0; i < history->host_count; i++)
        speeds[i] = speed_of(history->hosts[i], argument);
    entry_t *entries = entries_of(backlog), *end = entries + backlog_count(backlog);
    float longest_s = 0;
    for (entry_t *entry = entries; entry < end; entry++) {
        job_t *job = job_peek(&backlog->spool, (extent_t){entry->offset, entry->size});
        const history_entry_t *past = history_find(history, job->text.command, 0);
        entry->estimate_s = past ? past->run_s * speeds[past->host] : -1;
        longest_s = entry->estimate_s > longest_s ? entry->estimate_s : longest_s;
        job_free(job);
    }
    for (entry_t *entry = entries; entry < end; entry++)
        backlog->estimate_s += entry->estimate_s = entry->estimate_s < 0 ? longest_s : entry->estimate_s;
    if (entries < end)
        qsort(entries, end - entries, sizeof *entries, longest_first);
    free(speeds);
}
