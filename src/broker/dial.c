// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/dial.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "broker/handshake.h"

// A gate that strangers keep busy hangs up on some honest callers too.
#define REDIAL_S 0.1

// The limit passes in this many steps, so a stop of any length costs one.
enum {
    SLICES = 8
};

typedef struct {
    struct event_base *base;
    char endpoint[WIRE_TEXT_BYTES];
    dial_done_t *done;
    void *owner;
    link_t *link;
    struct event *attempt, *deadline;
    handshake_t handshake;
    bool greeted;
    dial_limit_t limit;
    unsigned slices;
} call_t;

static void finish(call_t *call, const char *error)
{
    if (error)
        link_close(call->link);
    call->done(call->owner, error ? NULL : call->link, error);
    event_free(call->attempt);
    event_free(call->deadline);
    free(call);
}

static bool on_message(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    call_t *call = owner;
    handshake_t *handshake = &call->handshake;
    if (type == WIRE_FAIL) {
        wire_get_u8(body);
        finish(call, wire_get_string(body));
    } else if (type == WIRE_HELLO && !call->greeted && handshake_read_hello(handshake, body) &&
               handshake_send_proof(handshake, link)) {
        call->greeted = true;
    } else if (type == WIRE_PROOF && call->greeted && handshake_read_proof(handshake, body)) {
        finish(call, NULL);
    } else {
        finish(call, *handshake->error ? handshake->error : "what answers there is not a broker");
    }
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    call_t *call = owner;
    call->link = NULL;
    if (strcmp(why, strerror(ECONNREFUSED)) == 0)
        finish(call, why);
    else
        broker_after(call->attempt, REDIAL_S);
}

// Returns a connecting socket, or -1 and a static `*error`.
static int start_connecting(const char *endpoint, const char **error)
{
    char host[WIRE_TEXT_BYTES];
    snprintf(host, sizeof host, "%s", endpoint);
    char *colon = strrchr(host, ':');
    *error = "the address has no port";
    if (!colon)
        return -1;
    *colon = '\0';

    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(host, colon + 1, &hints, &found);
    if (status != 0) {
        *error = gai_strerror(status);
        return -1;
    }
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool started = fd >= 0 && (connect(fd, found->ai_addr, found->ai_addrlen) == 0 || errno == EINPROGRESS);
    *error = strerror(errno);
    freeaddrinfo(found);
    if (!started && fd >= 0)
        close(fd);
    return started ? fd : -1;
}

static void on_attempt(int unused, short what, void *owner)
{
    static const link_handler_t handler = {HANDSHAKE_BODY_BYTES, on_message, on_close, NULL};
    call_t *call = owner;
    const char *error;
    int fd = start_connecting(call->endpoint, &error);
    if (fd < 0) {
        if (call->limit.is_patient)
            broker_after(call->attempt, REDIAL_S);
        else
            finish(call, error);
        return;
    }
    handshake_tune_socket(fd);
    call->greeted = false;
    call->link = link_open(call->base, fd, &handler, call);
    if (!handshake_send_hello(&call->handshake, call->link))
        finish(call, call->handshake.error);
}

static void on_deadline(int unused, short what, void *owner)
{
    call_t *call = owner;
    call->slices += !(call->limit.is_patient && call->link && !link_is_cut(call->link));
    if (call->slices < SLICES)
        broker_after(call->deadline, call->limit.seconds / SLICES);
    else
        finish(call,
               call->limit.is_patient ? "its host does not answer" : "no answer; is a firewall in the way?");
}

void dial(struct event_base *base, const char *endpoint, const step_t *step, dial_done_t *done, void *owner)
{
    dial_within(base, endpoint, step, (dial_limit_t){.seconds = HANDSHAKE_TIMEOUT_S}, done, owner);
}

void dial_within(struct event_base *base, const char *endpoint, const step_t *step, dial_limit_t limit,
                 dial_done_t *done, void *owner)
{
    call_t *call = broker_need(malloc(sizeof *call));
    *call = (call_t){.base = base, .done = done, .owner = owner, .limit = limit};
    call->handshake = (handshake_t){.step = step, .is_caller = true};
    snprintf(call->endpoint, sizeof call->endpoint, "%s", endpoint);
    call->attempt = broker_need(evtimer_new(base, on_attempt, call));
    call->deadline = broker_need(evtimer_new(base, on_deadline, call));
    broker_after(call->attempt, 0);
    broker_after(call->deadline, limit.seconds / SLICES);
}

static link_t *greet(link_t *link)
{
    wire_writer_t body = {0};
    wire_put_u32(&body, WIRE_MAGIC);
    wire_put_u32(&body, WIRE_VERSION);
    link_send(link, WIRE_HELLO, &body);
    return link;
}

link_t *dial_locally(struct event_base *base, const char *name, const link_handler_t *handler, void *owner)
{
    struct sockaddr_un address;
    struct ucred peer;
    socklen_t size = wire_local_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    // Strangers may have filled its backlog, so this waits, but not for long.
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 2}, sizeof(struct timeval));
    if (connect(fd, (struct sockaddr *)&address, size) == 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.uid == getuid() && evutil_make_socket_nonblocking(fd) == 0)
        return greet(link_open(base, fd, handler, owner));
    close(fd);
    return NULL;
}
