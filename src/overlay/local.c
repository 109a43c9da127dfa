// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/local.h"

#include <errno.h>
#include <sys/queue.h>

#include "overlay/need.h"
#include "overlay/socket.h"

typedef struct caller {
    local_t *local;
    link_t *link;
    bool is_greeted;
    LIST_ENTRY(caller) entry;
} caller_t;

struct local {
    reactor_t *reactor;
    int listener;
    watch_t *calling; // NULL after an error
    const local_handler_t *handler;
    void *owner;
    LIST_HEAD(, caller) callers;
};

static void forget(void *owner, link_t *link, const char *why)
{
    LIST_REMOVE((caller_t *)owner, entry);
    free(owner);
}

static bool take_hello(caller_t *caller, const frame_t *frame)
{
    hello_t hello;
    char error[WIRE_TEXT_BYTES] = "";
    caller->is_greeted =
        message_get(frame, &hello_type, &hello) && wire_check_version(&hello, "libdwm", "a broker", error);
    if (!*error)
        return caller->is_greeted;
    link_t *link = caller->link;
    link_send(link, MSG(refusal, .reason = error));
    forget(caller, link, NULL);
    local_see_off(link);
    return true;
}

static bool on_frame(void *owner, link_t *link, const frame_t *frame)
{
    caller_t *caller = owner;
    if (!caller->is_greeted)
        return take_hello(caller, frame);
    const local_t *local = caller->local;
    forget(caller, link, NULL);
    const route_t *route = route_find(local->handler->routes, frame);
    bool is_taken = !route && local->handler->on_frame
                        ? local->handler->on_frame(local->owner, link, frame)
                        : route_deliver(route, local->owner, (sender_t){.link = link}, frame);
    if (!is_taken)
        local_see_off(link);
    return true;
}

static void stop_listening(local_t *local)
{
    if (!local->calling)
        return;
    watch_free(local->calling);
    local->calling = NULL;
    socket_close(local->listener);
}

static void on_calling(void *owner)
{
    static const link_handler_t handler = {WIRE_TEXT_BYTES, .on_frame = on_frame, .on_close = forget};
    local_t *local = owner;
    int fd = socket_accept(local->listener), error = errno;
    if (fd >= 0 && socket_is_own(fd, &(pid_t){0})) {
        caller_t *caller = NEW(caller_t, .local = local);
        caller->link = link_open(local->reactor, fd, &handler, caller);
        LIST_INSERT_HEAD(&local->callers, caller, entry);
        link_send(caller->link, MSG(hello, .magic = WIRE_MAGIC, .version = WIRE_VERSION));
    } else if (fd >= 0) {
        socket_close(fd);
    } else if (error != EAGAIN && error != EINTR && error != ECONNABORTED) {
        // Closing the listener gives those in its backlog an error instead of a wait.
        stop_listening(local);
        if (local->handler->on_error)
            local->handler->on_error(local->owner, error);
    }
}

local_t *local_listen(reactor_t *reactor, int listener, const local_handler_t *handler, void *owner)
{
    local_t *local =
        NEW(local_t, .reactor = reactor, .listener = listener, .handler = handler, .owner = owner);
    local->calling = watch_input(reactor, listener, on_calling, local);
    watch_start(local->calling);
    return local;
}

void local_close(local_t *local)
{
    if (!local)
        return;
    for (caller_t *caller = LIST_FIRST(&local->callers), *next; caller; caller = next) {
        next = LIST_NEXT(caller, entry);
        link_close(caller->link);
        free(caller);
    }
    stop_listening(local);
    free(local);
}

static bool ignore_frame(void *owner, link_t *link, const frame_t *frame)
{
    return true;
}

static void ignore_close(void *owner, link_t *link, const char *why)
{
}

void local_see_off(link_t *link)
{
    static const link_handler_t handler = {WIRE_BODY_BYTES, .on_frame = ignore_frame,
                                           .on_close = ignore_close};
    link_hand_over(link, &handler, NULL);
    link_pause(link, false);
}

link_t *local_dial(reactor_t *reactor, const char *name, const link_handler_t *handler, void *owner)
{
    int fd = socket_connect_locally(name);
    return fd < 0 ? NULL : local_greet(reactor, fd, handler, owner);
}

link_t *local_greet(reactor_t *reactor, int fd, const link_handler_t *handler, void *owner)
{
    link_t *link = link_open(reactor, fd, handler, owner);
    link_send(link, MSG(hello, .magic = WIRE_MAGIC, .version = WIRE_VERSION));
    return link;
}
