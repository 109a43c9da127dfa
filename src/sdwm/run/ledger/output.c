// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/ledger/output.h"

#include <errno.h>
#include <fcntl.h>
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

typedef struct {
    int fd;
    const char *name;
    const char *tag; // NULL for none
    bool in_line;
} sink_t;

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
                 error == ENOLINK ? "the broker beside srun does not answer" : strerror(error));
}

static bool pour(const char *data, size_t size, void *argument)
{
    sink_t *sink = argument;
    if (!sink->tag) {
        output_write(sink->fd, data, size, sink->name);
        return true;
    }
    wire_writer_t tagged = {0};
    for (const char *at = data, *end = data + size; at < end;) {
        const char *line_end = memchr(at, '\n', end - at), *next = line_end ? line_end + 1 : end;
        if (!sink->in_line) {
            wire_put_raw(&tagged, sink->tag, strlen(sink->tag));
            wire_put_u8(&tagged, '\t');
        }
        wire_put_raw(&tagged, at, next - at);
        sink->in_line = !line_end;
        at = next;
        if (at == end || tagged.size > TAGGED_BYTES) {
            output_write(sink->fd, sdwm_text(&tagged), tagged.size, sink->name);
            tagged.size = 0;
        }
    }
    wire_writer_free(&tagged);
    return true;
}

// `extents` is NULL for the file that holds the command's number.
static void save(spool_t *spool, const job_t *job, const char *folder, const char *name,
                 const wire_writer_t *extents)
{
    char *path, number[24];
    sdwm_need(asprintf(&path, "%s/%s", folder, name) < 0 ? NULL : path);
    sink_t sink = {.fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), .name = path};
    if (sink.fd >= 0 && extents)
        spool_replay(spool, extents, pour, &sink);
    else if (sink.fd >= 0)
        pour(number, sprintf(number, "%" PRIu64, job->text.number), &sink);
    if (sink.fd < 0 || close(sink.fd) != 0)
        sdwm_die("cannot write %s: %m", path);
    free(path);
}

static void save_all(spool_t *spool, const job_t *job, const char *top)
{
    char *folder;
    sdwm_need(asprintf(&folder, "%s%s", top, job->text.folder) < 0 ? NULL : folder);
    results_make_folder(folder);
    save(spool, job, folder, "stdout", &job->printed.extents[STREAM_OUT]);
    save(spool, job, folder, "stderr", &job->printed.extents[STREAM_ERR]);
    save(spool, job, folder, "seq", NULL);
    free(folder);
}

uint64_t output_deliver(spool_t *spool, job_t *job, const options_t *options)
{
    static const sink_t SINKS[STREAMS] = {{.fd = STDOUT_FILENO, .name = "standard output"},
                                          {.fd = STDERR_FILENO, .name = "standard error"}};
    if (options->results)
        save_all(spool, job, options->results);
    for (int i = 0; i < STREAMS && !options->results; i++) {
        sink_t sink = SINKS[i];
        sink.tag = options->tagstring ? job->text.tag : NULL;
        if (job->printed.extents[i].size > 0)
            sdwm_hide_bar();
        spool_replay(spool, &job->printed.extents[i], pour, &sink);
    }
    spool_drop_all(spool, &job->printed.extents[STREAM_ERR]);
    return spool_drop_all(spool, &job->printed.extents[STREAM_OUT]);
}

void output_discard(spool_t *spool, printed_t *printed)
{
    for (int i = 0; i < STREAMS; i++)
        spool_drop_all(spool, &printed->extents[i]);
}
