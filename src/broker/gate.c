// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/gate.h"

#include <event2/listener.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "broker/caps.h"
#include "broker/handshake.h"
#include "common/clock.h"
#include "wire/auth.h"

enum {
    SPARE_CALLERS = 64,
    PROOFS_PER_S = 20, // slurmd needs the same munged
};

// A caller is safe from being dropped for this long, so that thousands of brokers at once wait their turn.
// Where a cap leaves little room, even one slow node must get through.
static const double GRACE_S = 0.25, CAPPED_GRACE_S = 3;

typedef struct caller {
    gate_t *gate;
    link_t *link;
    struct event *deadline;
    handshake_t handshake;
    bool greeted;
    double since_s;
    TAILQ_ENTRY(caller) entry;
} caller_t;

struct gate {
    struct event_base *base;
    struct evconnlistener *listener;
    struct event *resume;
    const step_t *step;
    gate_admit_t *admit;
    void *owner;
    wire_rate_t proofs;
    uint32_t room;
    TAILQ_HEAD(, caller) callers; // oldest first
};

void gate_hold(gate_t *gate)
{
    if (--gate->room == 0)
        evconnlistener_disable(gate->listener);
}

void gate_release(gate_t *gate)
{
    if (gate && gate->room++ == 0)
        broker_after(gate->resume, 0);
}

static void forget(caller_t *caller)
{
    TAILQ_REMOVE(&caller->gate->callers, caller, entry);
    gate_release(caller->gate);
    event_free(caller->deadline);
    free(caller);
}

static void turn_away(caller_t *caller)
{
    link_close(caller->link);
    forget(caller);
}

static bool explain(caller_t *caller)
{
    if (*caller->handshake.error)
        link_send_fail(caller->link, false, caller->handshake.error);
    return false;
}

static bool on_message(void *owner, link_t *link, wire_type_t type, wire_reader_t *body)
{
    caller_t *caller = owner;
    gate_t *gate = caller->gate;
    handshake_t *handshake = &caller->handshake;
    if (!caller->greeted) {
        caller->greeted = true;
        return (type == WIRE_HELLO && handshake_read_hello(handshake, body) &&
                handshake_send_hello(handshake, link)) ||
               explain(caller);
    }
    // Closing without a reason makes a real broker call again.
    if (type != WIRE_PROOF || !wire_rate_allows(&gate->proofs, clock_now_s()))
        return false;
    if (!handshake_read_proof(handshake, body) || !handshake_send_proof(handshake, link))
        return explain(caller);
    // The limit is for strangers.
    gate->proofs.spent--;
    forget(caller);
    gate->admit(gate->owner, link);
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    forget(owner);
}

static void on_deadline(int fd, short what, void *caller)
{
    turn_away(caller);
}

static void admit_if_room(gate_t *gate)
{
    const caller_t *oldest = TAILQ_FIRST(&gate->callers);
    double wait_s =
        (gate->step->connections ? CAPPED_GRACE_S : GRACE_S) + (oldest ? oldest->since_s - clock_now_s() : 0);
    if (gate->room > 0 || wait_s <= 0) {
        evconnlistener_enable(gate->listener);
    } else {
        evconnlistener_disable(gate->listener);
        broker_after(gate->resume, wait_s);
    }
}

static void on_accept(struct evconnlistener *listener, int fd, struct sockaddr *from, int size, void *owner)
{
    static const link_handler_t handler = {HANDSHAKE_BODY_BYTES, on_message, on_close, NULL};
    gate_t *gate = owner;
    // Dropping the oldest keeps idle strangers from locking brokers out.
    if (gate->room == 0)
        turn_away(TAILQ_FIRST(&gate->callers));
    gate->room--;

    caller_t *caller = broker_need(calloc(1, sizeof *caller));
    caller->gate = gate;
    caller->since_s = clock_now_s();
    caller->handshake.step = gate->step;
    handshake_tune_socket(fd);
    caller->link = link_open(gate->base, fd, &handler, caller);
    caller->deadline = broker_need(evtimer_new(gate->base, on_deadline, caller));
    broker_after(caller->deadline, HANDSHAKE_TIMEOUT_S);
    TAILQ_INSERT_TAIL(&gate->callers, caller, entry);
    admit_if_room(gate);
}

// Out of descriptors, the listener stays readable: rest instead of spinning.
static void on_accept_error(struct evconnlistener *listener, void *owner)
{
    gate_t *gate = owner;
    evconnlistener_disable(listener);
    broker_after(gate->resume, 0.1);
}

static void on_resume(int fd, short what, void *owner)
{
    admit_if_room(owner);
}

gate_t *gate_open(struct event_base *base, int listener, const step_t *step, uint32_t expected,
                  gate_admit_t *admit, void *owner)
{
    gate_t *gate = broker_need(malloc(sizeof *gate));
    *gate = (gate_t){.base = base, .step = step, .admit = admit, .owner = owner};
    gate->room = caps_callers(step, expected + SPARE_CALLERS);
    gate->proofs = (wire_rate_t){.per_s = PROOFS_PER_S, .burst = expected + SPARE_CALLERS};
    TAILQ_INIT(&gate->callers);
    gate->resume = broker_need(evtimer_new(base, on_resume, gate));
    gate->listener = broker_need(evconnlistener_new(
        base, on_accept, gate, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, listener));
    evconnlistener_set_error_cb(gate->listener, on_accept_error);
    return gate;
}

void gate_close(gate_t *gate)
{
    if (!gate)
        return;
    for (caller_t *caller = TAILQ_FIRST(&gate->callers), *next; caller; caller = next) {
        next = TAILQ_NEXT(caller, entry);
        turn_away(caller);
    }
    evconnlistener_free(gate->listener);
    event_free(gate->resume);
    free(gate);
}
