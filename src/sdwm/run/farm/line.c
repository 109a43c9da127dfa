// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/line.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "sdwm/run/run.h"
#include "wire/listen.h"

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
    return line.fd;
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

void line_fill(void)
{
    static char data[READ_BYTES];
    if (!line.is_connected) {
        answer();
        return;
    }
    if (line.start > 0)
        memmove(line.inbox.data, line.inbox.data + line.start, line.inbox.size -= line.start);
    line.start = 0;
    ssize_t size = recv(line.fd, data, sizeof data, MSG_DONTWAIT);
    if (size > 0)
        wire_put_raw(&line.inbox, data, size);
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        line_forget();
    run_need(line.inbox.failed ? NULL : data);
}

static wire_type_t cut_frame(wire_reader_t *body)
{
    if (line.inbox.size - line.start < WIRE_HEADER_BYTES)
        return 0;
    wire_reader_t frame = wire_reader(line.inbox.data + line.start, line.inbox.size - line.start);
    size_t size = wire_get_u32(&frame);
    wire_type_t type = wire_get_u8(&frame);
    if (frame.left < size)
        return 0;
    *body = wire_reader(frame.data, size);
    line.start += WIRE_HEADER_BYTES + size;
    line.taken_bytes += type == WIRE_MAIL ? size : 0;
    return type;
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
    while ((type = cut_frame(body)) == WIRE_HELLO)
        check_version(body);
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
