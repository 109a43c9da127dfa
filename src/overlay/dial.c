// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/dial.h"

#include <errno.h>

#include "overlay/handshake.h"
#include "overlay/need.h"
#include "overlay/socket.h"

// A gate that strangers keep busy hangs up on some honest callers too.
static const double REDIAL_S = 0.1;

// The limit passes in this many steps, so a stop of any length costs one.
enum {
    SLICES = 8
};

typedef struct {
    reactor_t *reactor;
    char endpoint[WIRE_TEXT_BYTES];
    dial_done_f *done;
    void *owner;
    link_t *link;
    watch_t *attempt, *deadline;
    handshake_t handshake;
    bool is_greeted;
    dial_limit_t limit;
    unsigned slices, greeted_slices;
} call_t;

static void finish(call_t *call, const char *error)
{
    if (error)
        link_close(call->link);
    call->done(call->owner, error ? NULL : call->link, error);
    watch_free(call->attempt);
    watch_free(call->deadline);
    free(call);
}

// Returns whether the call goes on.
static bool take_answer(call_t *call, const frame_t *frame, const char **error)
{
    handshake_t *handshake = &call->handshake;
    refusal_t refusal;
    hello_t hello;
    proof_t proof;
    if (!call->is_greeted && message_get(frame, &hello_type, &hello) &&
        handshake_read_hello(handshake, &hello) && handshake_send_proof(handshake, call->link))
        return call->is_greeted = true;
    if (message_get(frame, &refusal_type, &refusal))
        *error = refusal.reason;
    else if (call->is_greeted && message_get(frame, &proof_type, &proof) &&
             handshake_read_proof(handshake, &proof) && handshake_seal(handshake, call->link))
        *error = NULL;
    else
        *error = *handshake->error ? handshake->error : "what answers there is not a broker";
    return false;
}

static bool on_frame(void *call, link_t *link, const frame_t *frame)
{
    const char *error;
    if (!take_answer(call, frame, &error))
        finish(call, error);
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    call_t *call = owner;
    call->link = NULL;
    if (strcmp(why, strerror(ECONNREFUSED)) == 0)
        finish(call, why);
    else
        watch_after(call->attempt, REDIAL_S);
}

static void on_attempt(void *owner)
{
    static const link_handler_t handler = {HANDSHAKE_BODY_BYTES, .on_frame = on_frame, .on_close = on_close};
    call_t *call = owner;
    const char *error;
    int fd = socket_connect(call->endpoint, &error);
    if (fd >= 0) {
        socket_tune(fd);
        call->is_greeted = false;
        call->greeted_slices = 0;
        call->link = link_open(call->reactor, fd, &handler, call);
        handshake_send_hello(&call->handshake, call->link);
    } else if (call->limit.is_patient) {
        watch_after(call->attempt, REDIAL_S);
    } else {
        finish(call, error);
    }
}

// A proof whose size has grown on its way never ends, and its sender has no more to say. A callee that is
// only stopped does not greet the next call, so that one waits.
static void redial_if_stuck(call_t *call)
{
    if (!call->link || !call->is_greeted || ++call->greeted_slices < SLICES)
        return;
    link_close(call->link);
    call->link = NULL;
    watch_after(call->attempt, 0);
}

static void on_deadline(void *owner)
{
    call_t *call = owner;
    call->slices += !(call->limit.is_patient && call->link && !socket_is_cut(link_fd(call->link)));
    redial_if_stuck(call);
    if (call->slices < SLICES)
        watch_after(call->deadline, call->limit.seconds / SLICES);
    else
        finish(call,
               call->limit.is_patient ? "its host does not answer" : "no answer; is a firewall in the way?");
}

void dial(reactor_t *reactor, const char *endpoint, const step_t *step, dial_limit_t limit, dial_done_f *done,
          void *owner)
{
    if (!limit.seconds)
        limit.seconds = HANDSHAKE_TIMEOUT_S;
    call_t *call = NEW(call_t, .reactor = reactor, .done = done, .owner = owner, .limit = limit,
                       .handshake = {.step = step, .is_caller = true});
    snprintf(call->endpoint, sizeof call->endpoint, "%s", endpoint);
    call->attempt = watch_timer(reactor, on_attempt, call);
    call->deadline = watch_timer(reactor, on_deadline, call);
    watch_after(call->attempt, 0);
    watch_after(call->deadline, limit.seconds / SLICES);
}
