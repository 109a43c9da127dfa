// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/watchdog/session.h"

#include "common/process.h"
#include "overlay/need.h"
#include "services/watchdog/messages.h"

static const double TICK_S = 1;
// For whoever has started the brokers.
static const double FIRST_CALL_S = 30;

enum {
    IDLE_TICKS = 2 // long enough to span the gaps between a script's commands
};

typedef struct {
    root_t *root;
    const queue_t *queue;
    pid_t leader, *scripts;
    size_t script_count;
    watch_t *timer;
    uint32_t idle_ticks;
    void (*on_idle)(void *owner);
    void *owner;
} session_t;

static bool take_hold(void *owner, sender_t sender, const void *fields)
{
    session_t *session = owner;
    pid_t script = ((const session_hold_t *)fields)->script;
    for (size_t i = 0; i < session->script_count; i++)
        if (session->scripts[i] == script)
            return true;
    session->scripts = need(reallocarray(session->scripts, session->script_count + 1, sizeof script));
    session->scripts[session->script_count++] = script;
    return true;
}

static bool is_wanted(session_t *session)
{
    for (size_t i = session->script_count; i-- > 0;)
        if (!process_lives(session->scripts[i]))
            session->scripts[i] = session->scripts[--session->script_count];
    queue_counts_t counts = queue_counts(session->queue);
    return session->script_count > 0 || root_client_count(session->root) > 0 ||
           counts.waiting + counts.running > 0 || (counts.unseen > 0 && process_lives(session->leader));
}

static void on_tick(void *owner)
{
    session_t *session = owner;
    if (is_wanted(session))
        session->idle_ticks = 0;
    else
        session->idle_ticks++;
    if (session->idle_ticks < IDLE_TICKS)
        watch_after(session->timer, TICK_S);
    else
        session->on_idle(session->owner);
}

static void on_client_close(void *owner, uint32_t client)
{
    session_t *session = owner;
    session->idle_ticks = 0;
    watch_after(session->timer, TICK_S);
}

void session_watch(root_t *root, const queue_t *queue, pid_t leader, void (*on_idle)(void *owner),
                   void *owner)
{
    static const route_t from_clients[] = {{&session_hold_type, take_hold}, {0}};
    static const root_service_t service = {.from_clients = from_clients, .on_client_close = on_client_close};
    session_t *session = NEW(session_t, root, queue, leader, .on_idle = on_idle, .owner = owner);
    session->timer = watch_timer(root_reactor(root), on_tick, session);
    watch_after(session->timer, FIRST_CALL_S);
    root_add_service(root, &service, session);
}
