// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/workers/forks.h"

#include <sys/queue.h>

#include "overlay/need.h"
#include "services/workers/messages.h"
#include "services/workers/workers.h"

enum {
    SILENCES_TO_COME = 4
};

struct forked {
    forks_t *forks;
    uint32_t number, task, serial;
    link_t *link;          // NULL until it has come
    wire_writer_t waiting; // messages for it, until then
    bool is_leaving, is_retired;
    unsigned silent_ticks;
    LIST_ENTRY(forked) entry;
};

struct forks {
    node_t *node;
    const forks_handler_t *handler;
    void *owner;
    uint32_t last_serial;
    LIST_HEAD(, forked) all;
};

static void end(forked_t *forked, int signal)
{
    LIST_REMOVE(forked, entry);
    if (!forked->is_retired)
        forked->forks->handler->on_end(forked->forks->owner, forked->number, signal);
    wire_writer_free(&forked->waiting);
    free(forked);
}

static bool take_gone(void *forked, sender_t sender, const void *gone)
{
    link_close(sender.link);
    end(forked, ((const worker_gone_t *)gone)->signal);
    return true;
}

static bool on_frame(void *owner, link_t *link, const frame_t *frame)
{
    const forked_t *forked = owner;
    const forks_t *forks = forked->forks;
    const route_t *route =
        route_find(forked->is_retired ? forks->handler->of_retired : forks->handler->routes, frame);
    return route ? route_deliver(route, forks->owner, (sender_t){forked->number, link}, frame)
                 : forked->is_retired;
}

static void on_close(void *forked, link_t *link, const char *why)
{
    end(forked, 0);
}

static bool take_forked(void *owner, sender_t sender, const void *fields)
{
    static const route_t routes[] = {{&worker_gone_type, take_gone}, {0}};
    static const link_handler_t handler = {WIRE_BODY_BYTES, routes, on_frame, on_close, .takes_pings = true};
    forks_t *forks = owner;
    forked_t *forked = LIST_FIRST(&forks->all);
    while (forked && forked->serial != ((const worker_forked_t *)fields)->serial)
        forked = LIST_NEXT(forked, entry);
    if (!forked || forked->link) {
        link_send(sender.link, MSG(worker_dismiss, .has_failed = false));
        return false;
    }
    forked->link = sender.link;
    forked->silent_ticks = 0;
    link_hand_over(forked->link, &handler, forked);
    link_send(forked->link, MSG(worker_welcome, node_tick_s(forks->node), node_silence_ticks(forks->node)));
    wire_reader_t waiting = bytes_reader(bytes_of(&forked->waiting));
    for (frame_t frame; message_next_frame(&waiting, &frame);) {
        parcel_t *parcel = parcel_of_frame(&frame);
        link_send_parcel(forked->link, parcel);
        parcel_drop(parcel);
    }
    wire_writer_free(&forked->waiting);
    return true;
}

// It ends when its link does, which is after its command. If the task has failed, its guard tells the worker.
static void dismiss(forked_t *forked)
{
    if (!forked->link) {
        end(forked, 0);
    } else if (!forked->is_leaving) {
        forked->is_leaving = true;
        link_pause(forked->link, false);
        link_send(forked->link, MSG(worker_dismiss, .has_failed = false));
    }
}

static void on_task_close(void *forks, uint32_t task)
{
    for (forked_t *forked = LIST_FIRST(&((forks_t *)forks)->all), *next; forked; forked = next) {
        next = LIST_NEXT(forked, entry);
        if (forked->task == task)
            dismiss(forked);
    }
}

static void on_tick(void *owner)
{
    forks_t *forks = owner;
    unsigned limit = node_silence_ticks(forks->node);
    for (forked_t *forked = LIST_FIRST(&forks->all), *next; forked; forked = next) {
        next = LIST_NEXT(forked, entry);
        if (forked->link)
            workers_check_link(forks->node, forked->link, &forked->silent_ticks);
        else if (++forked->silent_ticks >= SILENCES_TO_COME * limit)
            end(forked, 0);
    }
}

// The root must hear of their end before the node takes its leave.
static bool is_busy(const void *forks)
{
    return !LIST_EMPTY(&((const forks_t *)forks)->all);
}

forks_t *forks_serve(node_t *node, const forks_handler_t *handler, void *owner)
{
    static const route_t from_callers[] = {{&worker_forked_type, take_forked}, {0}};
    static const node_service_t service = {
        .from_callers = from_callers, .on_task_close = on_task_close, .on_tick = on_tick, .is_busy = is_busy};
    forks_t *forks = NEW(forks_t, .node = node, .handler = handler, .owner = owner);
    node_add_service(node, &service, forks);
    return forks;
}

forked_t *forks_start(forks_t *forks, uint32_t task, uint32_t number)
{
    // A guard takes 0 for none.
    if (++forks->last_serial == 0)
        forks->last_serial++;
    forked_t *forked = NEW(forked_t, forks, number, task, .serial = forks->last_serial);
    LIST_INSERT_HEAD(&forks->all, forked, entry);
    link_send(node_task_link(forks->node, task), MSG(worker_fork, forked->serial));
    return forked;
}

uint32_t forked_task(const forked_t *forked)
{
    return forked->task;
}

bool forked_is_leaving(const forked_t *forked)
{
    return forked->is_leaving;
}

void forked_send(forked_t *forked, message_t message)
{
    if (!forked->link) {
        message_put(&forked->waiting, message);
        need_room(!forked->waiting.failed);
    } else if (!forked->is_leaving) {
        link_send(forked->link, message);
    }
}

void forked_pause(forked_t *forked, bool is_paused)
{
    if (forked->link && !forked->is_leaving)
        link_pause(forked->link, is_paused);
}

void forked_retire(forked_t *forked)
{
    forked->is_retired = true;
    dismiss(forked);
}
