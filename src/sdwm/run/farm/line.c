// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/line.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/listen.h"
#include "sdwm/run/run.h"

// Once the program is over or has failed, nothing would tell of the root's loss. So an answer has this long.
static const double LAST_ANSWER_S = 10;

enum {
    READ_BYTES = 256 << 10,
    CONFIRM_BYTES = 128 << 10, // less than the root lets wait under any cap
};

static struct {
    int fd;
    bool is_connected;
    wire_writer_t inbox;
    size_t start;
    uint64_t taken_bytes;
    bool is_ending;

    // For line_print.
    int streams[STDERR_FILENO + 1]; // for each descriptor, 1 + the root's stream, or 0
    wire_writer_t ahead; // what follows the inbox, whose bytes may not move while a caller reads a body
    size_t scanned;      // of that, in whole frames
    int ready;           // always readable
} line = {.fd = -1};

const char *line_listen(void)
{
    static char name[32];
    uint64_t unguessable = 0;
    bool has_name = getentropy(&unguessable, sizeof unguessable) == 0;
    snprintf(name, sizeof name, "dwm-run.%016" PRIx64, unguessable);
    if (!has_name || (line.fd = wire_listen_locally(name)) < 0)
        run_die("cannot make a socket: %m");
    return name;
}

void line_forget(void)
{
    close(line.fd);
    line.fd = -1;
}

int line_fd(void)
{
    return line.scanned > 0 ? line.ready : line.fd;
}

// An abstract socket has no permissions, so the kernel's word on the caller is the whole check.
static void answer(void)
{
    int fd = accept4(line.fd, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;
    if (fd < 0)
        return;
    line.is_connected = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
                        peer.uid == getuid();
    close(line.is_connected ? line.fd : fd);
    line.fd = line.is_connected ? fd : line.fd;
}

static void confirm(void)
{
    wire_writer_t body = {0};
    wire_put_u64(&body, line.taken_bytes);
    line_send(WIRE_TAKEN, &body);
    line.taken_bytes = 0;
}

static void receive(wire_writer_t *into)
{
    static char data[READ_BYTES];
    ssize_t size = recv(line.fd, data, sizeof data, MSG_DONTWAIT);
    if (size > 0)
        wire_put_raw(into, data, size);
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        line_forget();
    run_need(into->failed ? NULL : data);
}

static void tidy_inbox(void)
{
    if (line.start > 0)
        memmove(line.inbox.data, line.inbox.data + line.start, line.inbox.size -= line.start);
    wire_put_raw(&line.inbox, line.ahead.data, line.ahead.size);
    run_need(line.inbox.failed ? NULL : &line);
    line.start = line.ahead.size = line.scanned = 0;
}

void line_fill(void)
{
    if (!line.is_connected) {
        answer();
        return;
    }
    tidy_inbox();
    receive(&line.inbox);
}

// Moves `at` past the frame that begins there. Returns 0 unless all of it has come.
static wire_type_t read_frame(const wire_writer_t *bytes, size_t *at, wire_reader_t *body)
{
    if (bytes->size - *at < WIRE_HEADER_BYTES)
        return 0;
    wire_reader_t frame = wire_reader(bytes->data + *at, bytes->size - *at);
    size_t size = wire_get_u32(&frame);
    wire_type_t type = wire_get_u8(&frame);
    if (frame.left < size)
        return 0;
    *body = wire_reader(frame.data, size);
    *at += WIRE_HEADER_BYTES + size;
    line.is_ending |= type == WIRE_FAIL || type == WIRE_BYE;
    return type;
}

static wire_type_t cut_frame(wire_reader_t *body)
{
    wire_type_t type = read_frame(&line.inbox, &line.start, body);
    line.taken_bytes += type == WIRE_MAIL ? body->left : 0;
    return type;
}

static void find_streams(wire_reader_t *names)
{
    for (int stream = 0; stream < WIRE_STREAM_COUNT; stream++) {
        const char *name = wire_get_string(names);
        for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
            struct stat file = {0};
            char own[48];
            fstat(fd, &file);
            snprintf(own, sizeof own, WIRE_STREAM_FORMAT, (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
            if (!line.streams[fd] && strcmp(own, name) == 0)
                line.streams[fd] = 1 + stream;
        }
    }
    if ((line.ready = eventfd(1, EFD_CLOEXEC)) < 0)
        run_die("cannot wait for the brokers: %m");
}

static void check_version(wire_reader_t *hello)
{
    uint32_t version = wire_get_u32(hello) == WIRE_MAGIC ? wire_get_u32(hello) : 0;
    if (version == WIRE_VERSION)
        return;
    // Nothing more may be said to it, or taken from it.
    line_forget();
    line.start = line.inbox.size;
    run_die("a broker speaks protocol version %u and sdwm version %u; install the same DWM everywhere",
            version, WIRE_VERSION);
}

wire_type_t line_next(wire_reader_t *body)
{
    if (line.taken_bytes >= CONFIRM_BYTES)
        confirm();
    wire_type_t type;
    while ((type = cut_frame(body)) == WIRE_HELLO || type == WIRE_STREAMS || type == WIRE_PRINT) {
        if (type == WIRE_HELLO)
            check_version(body);
        else if (type == WIRE_STREAMS)
            find_streams(body);
    }
    return type;
}

// Frees `tail`.
static void send_frame(wire_type_t type, const void *head, size_t head_size, wire_writer_t *tail)
{
    wire_writer_t frame = {.failed = tail->failed};
    wire_put_u32(&frame, head_size + tail->size);
    wire_put_u8(&frame, type);
    wire_put_raw(&frame, head, head_size);
    wire_put_raw(&frame, tail->data, tail->size);
    const char *data = run_text(&frame);
    for (ssize_t done = 0, sent = 0; sent >= 0 && (size_t)done < frame.size; done += sent)
        sent = TEMP_FAILURE_RETRY(send(line.fd, data + done, frame.size - done, MSG_NOSIGNAL));
    wire_writer_free(&frame);
    wire_writer_free(tail);
}

void line_send(wire_type_t type, wire_writer_t *body)
{
    send_frame(type, NULL, 0, body);
}

void line_mail(uint32_t node, uint32_t task, wire_writer_t *mail)
{
    send_frame(WIRE_MAIL, (uint32_t[]){htobe32(node), htobe32(task)}, 2 * sizeof(uint32_t), mail);
}

bool line_prints(int fd)
{
    return fd <= STDERR_FILENO && line.streams[fd];
}

bool line_is_ending(void)
{
    return line.is_ending || line.fd < 0;
}

// The inbox may end in a part of a frame, whose rest is to be read ahead.
static void begin_reading_ahead(void)
{
    wire_reader_t body;
    size_t end = line.start;
    if (line.ahead.size > 0)
        return;
    while (read_frame(&line.inbox, &end, &body))
        continue;
    wire_put_raw(&line.ahead, line.inbox.data + end, line.inbox.size - end);
    line.inbox.size = end;
}

static int await_printing(void)
{
    begin_reading_ahead();
    for (double end_s = INFINITY; line.fd >= 0 && clock_now_s() < end_s;) {
        if (line.is_ending)
            end_s = fmin(end_s, clock_now_s() + LAST_ANSWER_S);
        poll(&(struct pollfd){.fd = line.fd, .events = POLLIN}, 1, run_wait_ms(end_s));
        receive(&line.ahead);
        wire_reader_t body;
        int error = -1;
        for (wire_type_t type; (type = read_frame(&line.ahead, &line.scanned, &body));) {
            if (type == WIRE_PRINT)
                error = wire_get_u32(&body);
        }
        if (error >= 0)
            return error;
    }
    // A late answer would be taken for that of the next bytes.
    line_forget();
    return ENOLINK;
}

int line_print(int fd, const void *data, size_t size)
{
    int error = 0;
    for (size_t done = 0; done < size && !error; done += WIRE_DATA_BYTES) {
        wire_writer_t bytes = {0};
        wire_put_raw(&bytes, (const char *)data + done, MIN(size - done, WIRE_DATA_BYTES));
        send_frame(WIRE_PRINT, &(uint8_t){line.streams[fd] - 1}, 1, &bytes);
        error = await_printing();
    }
    return error;
}
