// SPDX-License-Identifier: GPL-2.0-or-later
// The clock and the reactor.
#include <poll.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "fake_parts.h"
#include "overlay/need.h"

enum {
    INPUT_PATIENCE_MS = 60000
};

struct watch {
    reactor_t *reactor;
    watch_f *call;
    void *owner;
    int fd; // -1 for a timer
    bool is_active;
    double due_s;
    LIST_ENTRY(watch) entry;
};

typedef struct kept {
    struct kept *next;
    max_align_t data[];
} kept_t;

static LIST_HEAD(, watch) * watches; // of this step
static double now_s;

void *fake_keep(size_t bytes)
{
    static kept_t *all;
    kept_t *kept = need(calloc(1, sizeof *kept + bytes));
    kept->next = all;
    all = kept;
    return kept->data;
}

double clock_now_s(void)
{
    return now_s;
}

// The services take a time of 0 for "never".
void fake_time_reset(void)
{
    now_s = 1000;
    watches = fake_keep(sizeof *watches);
}

watch_t *watch_input(reactor_t *reactor, int fd, watch_f *on_readable, void *owner)
{
    watch_t *watch = NEW(watch_t, .reactor = reactor, .call = on_readable, .owner = owner, .fd = fd);
    LIST_INSERT_HEAD(watches, watch, entry);
    return watch;
}

watch_t *watch_timer(reactor_t *reactor, watch_f *on_time, void *owner)
{
    return watch_input(reactor, -1, on_time, owner);
}

void watch_free(watch_t *watch)
{
    if (watch)
        LIST_REMOVE(watch, entry);
    free(watch);
}

void watch_after(watch_t *timer, double delay_s)
{
    timer->is_active = true;
    timer->due_s = now_s + fmax(delay_s, 0);
}

void watch_start(watch_t *watch)
{
    watch->is_active = true;
}

void watch_stop(watch_t *watch)
{
    watch->is_active = false;
}

bool watch_is_active(const watch_t *watch)
{
    return watch->is_active;
}

static bool is_running_timer(const watch_t *watch)
{
    return watch->is_active && watch->fd < 0 && !watch->reactor->is_dead;
}

unsigned fake_timers(void)
{
    unsigned count = 0;
    for (const watch_t *watch = LIST_FIRST(watches); watch; watch = LIST_NEXT(watch, entry))
        count += is_running_timer(watch);
    return count;
}

bool fake_time_fire(double until_s)
{
    watch_t *first = NULL;
    for (watch_t *watch = LIST_FIRST(watches); watch; watch = LIST_NEXT(watch, entry))
        if (is_running_timer(watch) && watch->due_s <= (first ? first->due_s : until_s))
            first = watch;
    now_s = fmax(now_s, first ? first->due_s : until_s);
    if (!first)
        return false;
    first->is_active = false;
    first->call(first->owner);
    return true;
}

void fake_time_poll(void)
{
    for (watch_t *watch = LIST_FIRST(watches); watch; watch = LIST_NEXT(watch, entry)) {
        if (watch->is_active && watch->fd >= 0) {
            assert_int_equal(poll(&(struct pollfd){.fd = watch->fd, .events = POLLIN}, 1, INPUT_PATIENCE_MS),
                             1);
            watch->call(watch->owner);
            return;
        }
    }
    fail_msg("no descriptor is watched");
}
