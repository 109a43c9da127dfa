// SPDX-License-Identifier: GPL-2.0-or-later
#include "process.h"

#include <math.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "dice.h"
#include "network.h"
#include "overlay/need.h"

enum {
    MOST_PROCESSES = 128,
    MOST_READY = 256, // watches in one turn; the rest wait for the next
};

// The brokers take a time of 0 for "never".
static const double START_S = 100;

typedef enum {
    WATCH_TIMER,
    WATCH_INPUT,
    WATCH_OUTPUT,
} watch_kind_t;

struct watch {
    process_t *process;
    watch_kind_t kind;
    int fd;
    double due_s; // of a timer
    watch_f *call;
    void *owner;
    bool is_active;
    watch_t **turn; // its place among those that are about to be called
    LIST_ENTRY(watch) entry;
};

struct reactor {
    uint32_t host;
    const process_handler_t *handler;
    void *owner;
    LIST_HEAD(, watch) active, idle;
    bool is_alive, is_stale;
    double free_s, lag_s, due_s;
    process_t *earlier;
};

static double now_s, most_lag_s;
static process_t *processes[MOST_PROCESSES], *current;
static uint32_t count;
// Those of earlier schedules too, so that a leak check finds only what a process had itself lost track of.
static process_t *latest;

double clock_now_s(void)
{
    return now_s;
}

static watch_t *create(process_t *process, watch_kind_t kind, int fd, watch_f *call, void *owner)
{
    watch_t *watch = NEW(watch_t, .process = process, .kind = kind, .fd = fd, .call = call, .owner = owner);
    LIST_INSERT_HEAD(&process->idle, watch, entry);
    return watch;
}

watch_t *watch_timer(reactor_t *reactor, watch_f *on_time, void *owner)
{
    return create(reactor, WATCH_TIMER, -1, on_time, owner);
}

watch_t *watch_input(reactor_t *reactor, int fd, watch_f *on_readable, void *owner)
{
    return create(reactor, WATCH_INPUT, fd, on_readable, owner);
}

watch_t *watch_output(reactor_t *reactor, int fd, watch_f *on_writable, void *owner)
{
    return create(reactor, WATCH_OUTPUT, fd, on_writable, owner);
}

static void set_active(watch_t *watch, bool is_active)
{
    watch->is_active = is_active;
    LIST_REMOVE(watch, entry);
    if (is_active)
        LIST_INSERT_HEAD(&watch->process->active, watch, entry);
    else
        LIST_INSERT_HEAD(&watch->process->idle, watch, entry);
    process_poke(watch->process);
}

void watch_start(watch_t *watch)
{
    if (!watch->is_active)
        set_active(watch, true);
}

void watch_stop(watch_t *watch)
{
    if (watch->turn)
        *watch->turn = NULL;
    watch->turn = NULL;
    if (watch->is_active)
        set_active(watch, false);
}

void watch_after(watch_t *timer, double delay_s)
{
    watch_stop(timer);
    timer->due_s = now_s + fmax(delay_s, 0);
    watch_start(timer);
}

void watch_free(watch_t *watch)
{
    if (!watch)
        return;
    watch_stop(watch);
    LIST_REMOVE(watch, entry);
    free(watch);
}

bool watch_is_active(const watch_t *watch)
{
    return watch->is_active;
}

static double ready_s(const watch_t *watch)
{
    if (watch->kind == WATCH_TIMER)
        return watch->due_s;
    return watch->kind == WATCH_INPUT ? network_readable_s(watch->fd) : network_writable_s(watch->fd);
}

static double due_s(process_t *process)
{
    if (!process->is_stale)
        return process->due_s;
    double first_s = INFINITY;
    for (watch_t *watch = LIST_FIRST(&process->active); watch; watch = LIST_NEXT(watch, entry)) {
        double at_s = ready_s(watch);
        first_s = MIN(first_s, at_s);
    }
    process->is_stale = false;
    return process->due_s = MAX(now_s, MAX(first_s, process->free_s) + process->lag_s);
}

// The reactor promises no order among the watches that are ready together.
static uint32_t shuffle_ready(const process_t *process, watch_t *ready[MOST_READY])
{
    uint32_t found = 0;
    for (watch_t *watch = LIST_FIRST(&process->active); watch && found < MOST_READY;
         watch = LIST_NEXT(watch, entry)) {
        if (ready_s(watch) > now_s)
            continue;
        uint32_t place = dice_below(found + 1);
        ready[found] = watch;
        ready[found++] = ready[place];
        ready[place] = watch;
    }
    for (uint32_t i = 0; i < found; i++)
        ready[i]->turn = &ready[i];
    return found;
}

static void take_turn(process_t *process)
{
    static watch_t *ready[MOST_READY];
    current = process;
    for (uint32_t i = 0, found = shuffle_ready(process, ready); i < found && process->is_alive; i++) {
        watch_t *watch = ready[i];
        if (!watch)
            continue;
        watch->turn = NULL;
        if (watch->kind == WATCH_TIMER)
            watch_stop(watch);
        watch->call(watch->owner);
    }
    process->free_s = MAX(process->free_s, now_s);
    process->lag_s = dice_up_to(most_lag_s);
    process->is_stale = true;
    if (process->is_alive && process->handler->tend && !process->handler->tend(process->owner))
        process_end(process);
}

bool processes_step(double limit_s)
{
    process_t *next = NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (due_s(processes[i]) < limit_s) {
            next = processes[i];
            limit_s = next->due_s;
        }
    }
    if (!next)
        return false;
    now_s = limit_s;
    take_turn(next);
    return true;
}

void processes_begin(double lag_s)
{
    now_s = START_S;
    most_lag_s = lag_s;
    count = 0;
}

process_t *process_start(uint32_t host, double delay_s, watch_f *main, const process_handler_t *handler,
                         void *owner)
{
    need_room(count < MOST_PROCESSES);
    latest =
        NEW(process_t, .host = host, .handler = handler, .owner = owner, .is_alive = true, .earlier = latest);
    watch_after(watch_timer(latest, main, owner), delay_s);
    return processes[count++] = latest;
}

void process_end(process_t *process)
{
    if (!process->is_alive)
        return;
    process->is_alive = false;
    uint32_t place = 0;
    while (processes[place] != process)
        place++;
    processes[place] = processes[--count];
    network_close_all(process);
    if (process->handler->on_end)
        process->handler->on_end(process->owner);
}

void process_stop(process_t *process, double duration_s)
{
    process->free_s = MAX(process->free_s, now_s + duration_s);
    process_poke(process);
}

void process_poke(process_t *process)
{
    if (process)
        process->is_stale = true;
}

process_t *process_current(void)
{
    return current;
}

uint32_t process_host(const process_t *process)
{
    return process->host;
}

bool process_is_alive(const process_t *process)
{
    return process->is_alive;
}
