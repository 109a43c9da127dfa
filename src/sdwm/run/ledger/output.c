// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/ledger/output.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/write.h"
#include "sdwm/client/common.h"
#include "sdwm/run/ledger/results.h"
#include "sdwm/run/ledger/streams.h"

enum {
    TAGGED_BYTES = 64 << 10
};

static ssize_t write_message(void *unused, const char *text, size_t size)
{
    if (!streams_lead_to_root(STDERR_FILENO) || streams_print(STDERR_FILENO, text, size) != 0)
        wire_write_all(STDERR_FILENO, text, size);
    return size;
}

// If sdwm's own lines went through srun, they could land in the middle of a command's output.
static void send_messages_the_same_way(void)
{
    static FILE *messages;
    if (messages || !streams_lead_to_root(STDERR_FILENO))
        return;
    messages = sdwm_need(fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_message}));
    setvbuf(messages, NULL, _IONBF, 0);
    stderr = messages;
}

void output_write(int fd, const void *data, size_t size, const char *name)
{
    send_messages_the_same_way();
    int error = streams_lead_to_root(fd) ? streams_print(fd, data, size) : wire_write_all(fd, data, size);
    if (error)
        sdwm_die("cannot write %s: %s", name,
                 error == ENOLINK ? "the broker on srun's host does not answer" : strerror(error));
}

sink_t output_sink(const job_t *job, const options_t *options, int stream)
{
    return (sink_t){.fd = stream == STREAM_OUT ? STDOUT_FILENO : STDERR_FILENO,
                    .name = stream == STREAM_OUT ? "standard output" : "standard error",
                    .tag = options->tagstring ? job->text.tag : NULL,
                    .cr_ends_line = options->grouping == GROUP_LINES};
}

static const char *find_next_line(const sink_t *sink, const char *at, const char *end)
{
    if (!sink->cr_ends_line) {
        const char *line_end = memchr(at, '\n', end - at);
        return line_end ? line_end + 1 : end;
    }
    while (at < end - 1 && *at != '\n' && *at != '\r')
        at++;
    return at + 1;
}

static void pour_tagged(const char *data, size_t size, sink_t *sink)
{
    wire_writer_t tagged = {0};
    for (const char *at = data, *end = data + size; at < end;) {
        const char *next = find_next_line(sink, at, end);
        if (!sink->in_line || (sink->after_cr && *at != '\n')) {
            wire_put_raw(&tagged, sink->tag, strlen(sink->tag));
            wire_put_u8(&tagged, '\t');
        }
        wire_put_raw(&tagged, at, next - at);
        sink->in_line = next[-1] != '\n';
        sink->after_cr = sink->cr_ends_line && next[-1] == '\r';
        at = next;
        if (at == end || tagged.size > TAGGED_BYTES) {
            output_write(sink->fd, sdwm_text(&tagged), tagged.size, sink->name);
            tagged.size = 0;
        }
    }
    wire_writer_free(&tagged);
}

bool output_pour(const char *data, size_t size, void *argument)
{
    sink_t *sink = argument;
    if (sink->fd <= STDERR_FILENO)
        sdwm_hide_bar();
    if (sink->tag)
        pour_tagged(data, size, sink);
    else
        output_write(sink->fd, data, size, sink->name);
    sink->poured_bytes += size;
    return true;
}

void output_announce(const job_t *job, const options_t *options, sink_t *sink)
{
    if (!options->verbose)
        return;
    output_pour(job->text.command, strlen(job->text.command), sink);
    output_pour("\n", 1, sink);
}

// Returns how many bytes that was.
static uint64_t pour_rest(spool_t *spool, job_t *job, const options_t *options, int stream, sink_t sink)
{
    if (stream == STREAM_OUT && !job->printed.is_shown)
        output_announce(job, options, &sink);
    spool_replay(spool, &job->printed.extents[stream], output_pour, &sink);
    spool_drop_all(spool, &job->printed.extents[stream]);
    return sink.poured_bytes;
}

static uint64_t save(spool_t *spool, job_t *job, const options_t *options, int file)
{
    char *path = results_path(job->text.folder, file), number[24];
    uint64_t size = 0;
    sink_t sink = {.fd = results_create(path), .name = path};
    if (file == RESULTS_NUMBER)
        output_pour(number, sprintf(number, "%" PRIu64, job->text.number), &sink);
    else
        size = pour_rest(spool, job, options, file == RESULTS_OUT ? STREAM_OUT : STREAM_ERR, sink);
    if (close(sink.fd) != 0)
        sdwm_die("cannot write %s: %m", path);
    free(path);
    return size;
}

uint64_t output_deliver(spool_t *spool, job_t *job, const options_t *options)
{
    if (options->results) {
        uint64_t size = save(spool, job, options, RESULTS_OUT);
        save(spool, job, options, RESULTS_ERR);
        save(spool, job, options, RESULTS_NUMBER);
        return size;
    }
    uint64_t size = pour_rest(spool, job, options, STREAM_OUT, output_sink(job, options, STREAM_OUT));
    pour_rest(spool, job, options, STREAM_ERR, output_sink(job, options, STREAM_ERR));
    return job->printed.shown_bytes + size;
}

void output_discard(spool_t *spool, printed_t *printed)
{
    for (int i = 0; i < STREAMS; i++)
        spool_drop_all(spool, &printed->extents[i]);
}
