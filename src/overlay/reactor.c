// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/reactor.h"

#include <event2/event.h>
#include <math.h>

#include "overlay/need.h"

// A year. No job is as long, and the sum with the clock cannot overflow.
static const double LONGEST_S = 3e7;

struct reactor {
    struct event_base *base;
};

struct watch {
    struct event *event;
    watch_f *call;
    void *owner;
    bool is_active, is_timer;
};

reactor_t *reactor_create(bool has_few_files)
{
    struct event_config *config = need(event_config_new());
    event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NOLOCK);
    if (has_few_files)
        event_config_avoid_method(config, "epoll");
    reactor_t *reactor = NEW(reactor_t, .base = need(event_base_new_with_config(config)));
    event_config_free(config);
    return reactor;
}

void reactor_destroy(reactor_t *reactor)
{
    event_base_free(reactor->base);
    free(reactor);
}

void reactor_step(reactor_t *reactor)
{
    event_base_loop(reactor->base, EVLOOP_ONCE);
}

static void on_event(int fd, short what, void *argument)
{
    watch_t *watch = argument;
    watch->is_active &= !watch->is_timer;
    watch->call(watch->owner);
}

static watch_t *create(reactor_t *reactor, int fd, short what, watch_f *call, void *owner)
{
    watch_t *watch = NEW(watch_t, .call = call, .owner = owner, .is_timer = !what);
    watch->event = need(event_new(reactor->base, fd, what, on_event, watch));
    return watch;
}

watch_t *watch_timer(reactor_t *reactor, watch_f *on_time, void *owner)
{
    return create(reactor, -1, 0, on_time, owner);
}

watch_t *watch_input(reactor_t *reactor, int fd, watch_f *on_readable, void *owner)
{
    return create(reactor, fd, EV_READ | EV_PERSIST, on_readable, owner);
}

watch_t *watch_output(reactor_t *reactor, int fd, watch_f *on_writable, void *owner)
{
    return create(reactor, fd, EV_WRITE | EV_PERSIST, on_writable, owner);
}

void watch_free(watch_t *watch)
{
    if (watch)
        event_free(watch->event);
    free(watch);
}

void watch_after(watch_t *timer, double delay_s)
{
    long long delay_us = fmin(fmax(delay_s, 0), LONGEST_S) * 1e6;
    timer->is_active = true;
    event_add(timer->event, &(struct timeval){delay_us / 1000000, delay_us % 1000000});
}

void watch_start(watch_t *watch)
{
    if (!watch->is_active)
        event_add(watch->event, NULL);
    watch->is_active = true;
}

void watch_stop(watch_t *watch)
{
    if (watch->is_active)
        event_del(watch->event);
    watch->is_active = false;
}

bool watch_is_active(const watch_t *watch)
{
    return watch->is_active;
}
