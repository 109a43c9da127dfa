// SPDX-License-Identifier: MIT
#include "libdwm/channel.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The node's first task makes the broker's socket, and the others may get here before it.
enum {
    CONNECT_PAUSE_MS = 10,
    CONNECT_TRIES = 1000,
};

static int channel = -1;
static uint8_t *inbox;

void fatal(const char *format, ...)
{
    char reason[2 * WIRE_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    fprintf(stderr, "dwm: error: %s\n", reason);
    exit(EXIT_FAILURE);
}

static const char *node_name(void)
{
    const char *name = getenv("SLURMD_NODENAME");
    return name ? name : "this node";
}

void channel_open(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = wire_local_address(name, &address);
    inbox = malloc(WIRE_BODY_BYTES);
    channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (!inbox || channel < 0)
        fatal("cannot make a socket: %s", strerror(errno));
    for (int tries = 1; connect(channel, (struct sockaddr *)&address, size) != 0; tries++) {
        if ((errno != ECONNREFUSED && errno != EINTR) || tries == CONNECT_TRIES)
            fatal("cannot reach the broker on %s: %s", node_name(), strerror(errno));
        poll(NULL, 0, CONNECT_PAUSE_MS);
    }
    struct ucred peer;
    if (getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        peer.uid != getuid())
        fatal("the broker on %s is another user's", node_name());
}

void channel_close(void)
{
    close(channel);
    channel = -1;
    free(inbox);
    inbox = NULL;
}

int channel_fd(void)
{
    return channel;
}

void channel_reject(void)
{
    fatal("the broker on %s sent an invalid message", node_name());
}

void channel_send(wire_type_t type, wire_writer_t *body)
{
    wire_writer_t frame = {0};
    wire_put_u32(&frame, body->size);
    wire_put_u8(&frame, type);
    wire_put_raw(&frame, body->data, body->size);
    if (frame.failed || body->failed)
        fatal("out of memory");
    for (size_t done = 0; done < frame.size;) {
        ssize_t sent = send(channel, frame.data + done, frame.size - done, MSG_NOSIGNAL);
        if (sent >= 0) {
            done += sent;
        } else if (errno == EPIPE || errno == ECONNRESET) {
            // The broker may have said why before it closed. Either that or the close ends this loop.
            for (wire_reader_t ignored;;)
                channel_receive(&ignored);
        } else if (errno != EINTR) {
            fatal("cannot write to the broker on %s: %s", node_name(), strerror(errno));
        }
    }
    wire_writer_free(&frame);
    wire_writer_free(body);
}

static wire_reader_t receive_exactly(size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(channel, inbox + done, size - done, 0);
        if (got > 0)
            done += got;
        else if (got == 0 || errno != EINTR)
            fatal("lost the broker on %s", node_name());
    }
    return wire_reader(inbox, size);
}

wire_type_t channel_receive(wire_reader_t *body)
{
    wire_reader_t header = receive_exactly(WIRE_HEADER_BYTES);
    size_t size = wire_get_u32(&header);
    wire_type_t type = wire_get_u8(&header);
    channel_check(size <= WIRE_BODY_BYTES);
    *body = receive_exactly(size);
    if (type != WIRE_FAIL)
        return type;
    bool user_knows = wire_get_u8(body);
    if (user_knows)
        exit(EXIT_FAILURE);
    fatal("%s", wire_get_string(body));
}

bool channel_is_readable(void)
{
    return poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, 0) > 0;
}
