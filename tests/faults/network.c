// SPDX-License-Identifier: GPL-2.0-or-later
#include "network.h"

#include <errno.h>
#include <math.h>

#include "common/clock.h"
#include "dice.h"
#include "overlay/need.h"
#include "overlay/socket.h"

enum {
    NAME_BYTES = 48
};

typedef struct socket {
    stream_t stream; // a listener has only its owner, host and state from this
    char name[NAME_BYTES];
    struct socket *backlog; // a listener's first caller, or a caller's next
    int fd, passed_descriptor;
    bool is_accepted;
} socket_t;

// A schedule uses no descriptor twice, so any use after a close is caught.
static socket_t **sockets;
static int count, room;
static double latency_s, cut_until_s[NETWORK_MOST_HOSTS];
static size_t window_bytes;

void network_begin(double usual_latency_s, size_t usual_window_bytes)
{
    count = 0;
    latency_s = usual_latency_s;
    window_bytes = usual_window_bytes;
    memset(cut_until_s, 0, sizeof cut_until_s);
}

static socket_t *create(uint32_t host, bool is_remote)
{
    if (count == room) {
        sockets = need(reallocarray(sockets, ++room, sizeof *sockets));
        sockets[count] = need(calloc(1, sizeof(socket_t)));
    }
    socket_t *socket = sockets[count];
    *socket = (socket_t){.stream = socket->stream, .fd = count++, .passed_descriptor = -1};
    stream_reset(&socket->stream, host, is_remote, is_remote ? latency_s : 0, window_bytes);
    return socket;
}

static socket_t *socket_of(int fd)
{
    if (fd >= 0 && fd < count && sockets[fd]->stream.is_open)
        return sockets[fd];
    printf("descriptor %d is used, but is not open\n", fd);
    abort();
}

static socket_t *find_listener(uint32_t host, const char *name)
{
    for (int fd = 0; fd < count; fd++)
        if (*sockets[fd]->name && sockets[fd]->stream.is_open && sockets[fd]->stream.host == host &&
            strcmp(sockets[fd]->name, name) == 0)
            return sockets[fd];
    return NULL;
}

int network_listen(process_t *owner, const char *name)
{
    if (find_listener(process_host(owner), name)) {
        errno = EADDRINUSE;
        return -1;
    }
    socket_t *listener = create(process_host(owner), false);
    listener->stream.owner = owner;
    snprintf(listener->name, sizeof listener->name, "%s", name);
    return listener->fd;
}

int socket_listen_locally(const char *name)
{
    return network_listen(process_current(), name);
}

int socket_listen(unsigned *port)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%u", *port = 1024 + count);
    return socket_listen_locally(name);
}

static double acceptable_s(const socket_t *caller)
{
    return stream_arrival_s(&caller->stream, caller->stream.open_s);
}

int socket_accept(int listener)
{
    for (socket_t **place = &socket_of(listener)->backlog, *caller; (caller = *place);
         place = &caller->backlog) {
        if (acceptable_s(caller) > clock_now_s())
            continue;
        *place = caller->backlog;
        caller->backlog = NULL;
        caller->is_accepted = true;
        caller->stream.owner = process_current();
        return caller->fd;
    }
    errno = EAGAIN;
    return -1;
}

static int call(uint32_t host, socket_t *listener, bool is_remote)
{
    uint32_t own_host = process_host(process_current());
    socket_t *near = create(own_host, is_remote), *far = create(host, is_remote);
    near->stream.owner = process_current();
    near->stream.peer = &far->stream;
    far->stream.peer = &near->stream;
    near->stream.open_s = far->stream.open_s = clock_now_s() + 2 * near->stream.latency_s;
    double returns_s = fmax(cut_until_s[host], cut_until_s[own_host]);
    if (is_remote && returns_s > clock_now_s()) {
        stream_silence(&near->stream, returns_s);
        stream_silence(&far->stream, returns_s);
    }
    if (!listener) {
        far->stream.is_open = false;
        stream_break(&near->stream, ECONNREFUSED);
        return near->fd;
    }
    socket_t **place = &listener->backlog;
    while (*place)
        place = &(*place)->backlog;
    *place = far;
    process_poke(listener->stream.owner);
    return near->fd;
}

int socket_connect(const char *endpoint, const char **error)
{
    char *port;
    uint32_t host = strtoul(endpoint + (*endpoint == 'h'), &port, 10);
    *error = "the address has no port";
    return *port == ':' ? call(host, find_listener(host, port + 1), true) : -1;
}

int socket_connect_locally(const char *name)
{
    uint32_t host = process_host(process_current());
    socket_t *listener = find_listener(host, name);
    errno = ECONNREFUSED;
    return listener ? call(host, listener, false) : -1;
}

ssize_t socket_send(int fd, struct iovec *parts, size_t part_count, int descriptor)
{
    stream_t *stream = &socket_of(fd)->stream;
    ssize_t sent = stream_send(stream, parts, part_count);
    if (sent > 0 && descriptor >= 0)
        ((socket_t *)stream->peer)->passed_descriptor = descriptor;
    return sent;
}

int network_passed_descriptor(int fd)
{
    return socket_of(fd)->passed_descriptor;
}

ssize_t socket_receive(int fd, void *data, size_t size)
{
    return stream_receive(&socket_of(fd)->stream, data, size);
}

void socket_close(int fd)
{
    socket_t *socket = socket_of(fd);
    if (!*socket->name) {
        stream_close(&socket->stream);
        return;
    }
    for (socket_t *caller = socket->backlog; caller; caller = caller->backlog) {
        stream_break(caller->stream.peer, ECONNRESET);
        stream_close(&caller->stream);
    }
    socket->stream.is_open = false;
    socket->stream.owner = NULL;
}

void network_close_all(const process_t *owner)
{
    for (int fd = 0; fd < count; fd++)
        if (sockets[fd]->stream.owner == owner)
            socket_close(fd);
}

void socket_tune(int fd)
{
}

bool socket_is_cut(int fd)
{
    return stream_is_cut(&socket_of(fd)->stream);
}

void socket_name_host(int fd, char *host, size_t size)
{
    snprintf(host, size, "h%u", socket_of(fd)->stream.host);
}

// With no process id, a broker has nothing real to signal.
bool socket_is_own(int fd, pid_t *peer)
{
    *peer = 0;
    return true;
}

double network_readable_s(int fd)
{
    const socket_t *socket = socket_of(fd);
    if (!*socket->name)
        return stream_readable_s(&socket->stream);
    double first_s = INFINITY;
    for (const socket_t *caller = socket->backlog; caller; caller = caller->backlog)
        first_s = fmin(first_s, acceptable_s(caller));
    return first_s;
}

double network_writable_s(int fd)
{
    return stream_writable_s(&socket_of(fd)->stream);
}

static bool is_link(const stream_t *stream)
{
    return stream->is_remote && stream->is_open && stream->peer->is_open;
}

stream_t *network_pick_link(void)
{
    stream_t *picked = NULL;
    for (int fd = 0, seen = 0; fd < count; fd++)
        if (is_link(&sockets[fd]->stream) && dice_one_in(++seen))
            picked = &sockets[fd]->stream;
    return picked;
}

uint32_t network_callers(uint32_t host)
{
    uint32_t callers = 0;
    for (int fd = 0; fd < count; fd++)
        if (sockets[fd]->is_accepted && is_link(&sockets[fd]->stream) && sockets[fd]->stream.host == host)
            callers |= 1U << sockets[fd]->stream.peer->host;
    return callers;
}

void network_cut_host(uint32_t host, double returns_s)
{
    cut_until_s[host] = fmax(cut_until_s[host], returns_s);
    for (int fd = 0; fd < count; fd++) {
        stream_t *stream = &sockets[fd]->stream;
        if (stream->is_remote && (stream->host == host || stream->peer->host == host))
            stream_silence(stream, returns_s);
    }
}
