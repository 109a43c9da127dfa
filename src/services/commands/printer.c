// SPDX-License-Identifier: GPL-2.0-or-later
// A thread does the writing, so that a slow reader does not keep the root from its nodes. The streams are
// shared with srun and the user's shell, and so cannot be made non-blocking.
#include "services/commands/printer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/write.h"
#include "overlay/need.h"
#include "report/filename.h"

typedef struct {
    int fd;    // -1 if it is left to srun
    int error; // of its opening
    bool in_line;
} stream_t;

struct printer {
    const launch_t *launch;
    printer_done_f *on_done;
    void *owner;
    stream_t streams[WIRE_STREAM_COUNT];
    int roots_end, threads_end; // a descriptor goes to the thread, and an errno comes back
    bool is_busy;               // while it is, `text` is the thread's
    wire_writer_t text;
    bool has_complained;
};

static int write_text(const printer_t *printer, int fd)
{
    return wire_write_all(fd, printer->text.data, printer->text.size);
}

static void *serve(void *owner)
{
    const printer_t *printer = owner;
    for (int fd; TEMP_FAILURE_RETRY(recv(printer->threads_end, &fd, sizeof fd, 0)) == sizeof fd;)
        send(printer->threads_end, &(int){write_text(printer, fd)}, sizeof(int), MSG_NOSIGNAL);
    return NULL;
}

static void on_written(void *owner)
{
    printer_t *printer = owner;
    int error = EIO;
    recv(printer->roots_end, &error, sizeof error, 0);
    printer->is_busy = false;
    // The dispatcher's own message goes to srun's --error, which may well be the file that is full.
    if (error && !printer->has_complained && printer->streams[1].fd > STDERR_FILENO) {
        printer->has_complained = true;
        fprintf(stderr, "dwm: cannot write the commands' output: %s\n", strerror(error));
    }
    printer->on_done(printer->owner, error);
}

// A backslash anywhere in the name turns the patterns off, and is dropped.
static bool find_path(const char *name, const report_t *step, char path[PATH_MAX])
{
    if (!strchr(name, '\\'))
        return !report_pattern_has(name, "tnNu") && report_expand(step, name, path);
    size_t length = 0;
    for (; *name && length < PATH_MAX - 1; name++)
        if (*name != '\\')
            path[length++] = *name;
    path[length] = '\0';
    return true;
}

// `name` is a value of srun's --output or --error. The nodes themselves write "none" and a file for each task
// or node, and a task's number drops the output of all the others.
static stream_t find_stream(const printer_t *printer, const char *name, int standard_fd, const report_t *step)
{
    char *end, path[PATH_MAX];
    unsigned long task = strtoul(name, &end, 10);
    bool is_task = !*end && task < printer->launch->step.ranks;
    if (!*name || !strcasecmp(name, "none") || (is_task && task > 0))
        return (stream_t){.fd = -1};
    if (is_task || *name == '-' || !strncasecmp(name, "all", strlen("all")))
        return (stream_t){.fd = standard_fd};
    if (!find_path(name, step, path))
        return (stream_t){.fd = -1};
    // ENXIO tells of a named pipe whose reader has left.
    int fd = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return (stream_t){.fd = fd, .error = fd < 0 && errno == ENXIO ? EPIPE : 0};
}

printer_t *printer_open(reactor_t *reactor, const launch_t *launch, const report_t *step,
                        printer_done_f *on_done, void *owner)
{
    printer_t *printer = NEW(printer_t, .launch = launch, .on_done = on_done, .owner = owner);
    for (int i = 0; i < WIRE_STREAM_COUNT; i++) {
        printer->streams[i] = find_stream(printer, launch->destinations[i], STDOUT_FILENO + i, step);
        if (isatty(printer->streams[i].fd))
            printer->streams[i].fd = -1;
    }
    if (!printer_has(printer, 0) && !printer_has(printer, 1))
        return printer;
    int ends[2];
    pthread_t thread;
    need_room(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
    printer->roots_end = ends[0];
    printer->threads_end = ends[1];
    need_room(pthread_create(&thread, NULL, serve, printer) == 0);
    watch_start(watch_input(reactor, printer->roots_end, on_written, printer));
    return printer;
}

bool printer_has(const printer_t *printer, int stream)
{
    return printer->streams[stream].fd >= 0 || printer->streams[stream].error;
}

// Adds rank 0's label to each line for --label.
static void compose(printer_t *printer, stream_t *stream, const char *data, size_t size)
{
    const launch_t *launch = printer->launch;
    char label[16] = "";
    if (launch->has_labels)
        snprintf(label, sizeof label, "%*d: ", snprintf(NULL, 0, "%u", launch->step.ranks - 1), 0);
    printer->text.size = 0;
    for (const char *at = data, *end = data + size; at < end;) {
        const char *newline = *label ? memchr(at, '\n', end - at) : NULL, *next = newline ? newline + 1 : end;
        if (!stream->in_line)
            wire_put_raw(&printer->text, label, strlen(label));
        wire_put_raw(&printer->text, at, next - at);
        stream->in_line = !newline;
        at = next;
    }
    need_room(!printer->text.failed);
}

bool printer_print(printer_t *printer, const run_print_t *print)
{
    if (print->stream >= WIRE_STREAM_COUNT || !printer_has(printer, print->stream) || printer->is_busy)
        return false;
    stream_t *stream = &printer->streams[print->stream];
    if (stream->error) {
        printer->on_done(printer->owner, stream->error);
        return true;
    }
    compose(printer, stream, print->data.data, print->data.size);
    printer->is_busy = true;
    send(printer->roots_end, &stream->fd, sizeof stream->fd, MSG_NOSIGNAL);
    return true;
}

void printer_end_lines(printer_t *printer)
{
    for (stream_t *stream = printer->streams; stream < printer->streams + WIRE_STREAM_COUNT; stream++) {
        if (stream->in_line && printer->launch->has_labels && !printer->is_busy) {
            compose(printer, stream, "\n", 1);
            write_text(printer, stream->fd);
        }
    }
}
