// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/gate.h"

#include <errno.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "overlay/caps.h"
#include "overlay/handshake.h"
#include "overlay/need.h"
#include "overlay/socket.h"
#include "wire/auth.h"

enum {
    SPARE_CALLERS = 64,
    PROOFS_PER_S = 20, // slurmd needs the same munged
};

// A caller is safe from being dropped for this long, so that thousands of brokers at once wait their turn.
// Where a cap leaves little room, even one slow node must get through.
static const double GRACE_S = 0.25, CAPPED_GRACE_S = 3;
// Out of descriptors, the listener stays readable, so it rests instead of spinning.
static const double REST_S = 0.1;

typedef struct caller {
    gate_t *gate;
    link_t *link;
    watch_t *deadline;
    handshake_t handshake;
    bool is_greeted;
    double since_s;
    TAILQ_ENTRY(caller) entry;
} caller_t;

struct gate {
    reactor_t *reactor;
    int listener;
    watch_t *calling, *resume;
    const step_t *step;
    gate_admit_f *admit;
    void *owner;
    wire_rate_t proofs;
    uint32_t room;
    TAILQ_HEAD(, caller) callers; // oldest first
};

void gate_hold(gate_t *gate)
{
    if (--gate->room == 0)
        watch_stop(gate->calling);
}

void gate_release(gate_t *gate)
{
    if (gate && gate->room++ == 0)
        watch_after(gate->resume, 0);
}

static void forget(caller_t *caller)
{
    TAILQ_REMOVE(&caller->gate->callers, caller, entry);
    gate_release(caller->gate);
    watch_free(caller->deadline);
    free(caller);
}

static void turn_away(void *owner)
{
    caller_t *caller = owner;
    link_close(caller->link);
    forget(caller);
}

static bool explain(caller_t *caller)
{
    if (*caller->handshake.error)
        link_send(caller->link, MSG(refusal, .reason = caller->handshake.error));
    return false;
}

static bool take_hello(void *owner, sender_t sender, const void *hello)
{
    caller_t *caller = owner;
    if (caller->is_greeted || !handshake_read_hello(&caller->handshake, hello))
        return explain(caller);
    handshake_send_hello(&caller->handshake, sender.link);
    return caller->is_greeted = true;
}

static bool take_proof(void *owner, sender_t sender, const void *proof)
{
    caller_t *caller = owner;
    gate_t *gate = caller->gate;
    handshake_t *handshake = &caller->handshake;
    // Closing without a reason makes a real broker call again.
    if (!caller->is_greeted || !wire_rate_allows(&gate->proofs, clock_now_s()))
        return false;
    if (!handshake_read_proof(handshake, proof) || !handshake_send_proof(handshake, sender.link) ||
        !handshake_seal(handshake, sender.link))
        return explain(caller);
    // The limit is for strangers.
    gate->proofs.spent--;
    forget(caller);
    gate->admit(gate->owner, sender.link);
    return true;
}

static void on_close(void *owner, link_t *link, const char *why)
{
    forget(owner);
}

static void accept_if_room(void *owner)
{
    gate_t *gate = owner;
    const caller_t *oldest = TAILQ_FIRST(&gate->callers);
    double wait_s =
        (gate->step->connections ? CAPPED_GRACE_S : GRACE_S) + (oldest ? oldest->since_s - clock_now_s() : 0);
    if (gate->room > 0 || wait_s <= 0) {
        watch_start(gate->calling);
    } else {
        watch_stop(gate->calling);
        watch_after(gate->resume, wait_s);
    }
}

static void take_caller(gate_t *gate, int fd)
{
    static const route_t routes[] = {{&hello_type, take_hello}, {&proof_type, take_proof}, {0}};
    static const link_handler_t handler = {HANDSHAKE_BODY_BYTES, routes, .on_close = on_close};
    // Dropping the oldest keeps idle strangers from locking brokers out.
    if (gate->room == 0)
        turn_away(TAILQ_FIRST(&gate->callers));
    gate->room--;
    caller_t *caller = NEW(caller_t, .gate = gate, .since_s = clock_now_s(), .handshake.step = gate->step);
    socket_tune(fd);
    caller->link = link_open(gate->reactor, fd, &handler, caller);
    caller->deadline = watch_timer(gate->reactor, turn_away, caller);
    watch_after(caller->deadline, HANDSHAKE_TIMEOUT_S);
    TAILQ_INSERT_TAIL(&gate->callers, caller, entry);
}

static void on_calling(void *owner)
{
    gate_t *gate = owner;
    if (gate->room == 0 && TAILQ_EMPTY(&gate->callers)) {
        accept_if_room(gate);
        return;
    }
    int fd = socket_accept(gate->listener);
    if (fd >= 0) {
        take_caller(gate, fd);
        accept_if_room(gate);
    } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        watch_stop(gate->calling);
        watch_after(gate->resume, REST_S);
    }
}

gate_t *gate_open(reactor_t *reactor, int listener, const step_t *step, uint32_t expected,
                  gate_admit_f *admit, void *owner)
{
    gate_t *gate = NEW(gate_t, .reactor = reactor, .listener = listener, .step = step, .admit = admit,
                       .owner = owner, .room = caps_callers(step, expected + SPARE_CALLERS),
                       .proofs = {.per_s = PROOFS_PER_S, .burst = expected + SPARE_CALLERS});
    TAILQ_INIT(&gate->callers);
    gate->resume = watch_timer(reactor, accept_if_room, gate);
    gate->calling = watch_input(reactor, listener, on_calling, gate);
    watch_start(gate->calling);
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
    watch_free(gate->calling);
    watch_free(gate->resume);
    socket_close(gate->listener);
    free(gate);
}
