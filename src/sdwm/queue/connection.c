// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/queue/connection.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/client/line.h"
#include "sdwm/client/reach.h"
#include "sdwm/client/script.h"
#include "sdwm/run/start/workers.h"
#include "services/watchdog/messages.h"
#include "wire/origin.h"

static bool start_in_session(void *may_start, const char *name, start_try_t last)
{
    if (!*(const bool *)may_start || last != START_FIRST)
        return false;
    workers_start_in_session(name);
    return true;
}

static parcel_t *call_session(bool may_start, message_t request)
{
    parcel_t *answer = rendezvous_call(&(rendezvous_t){
        .name = script_session_name(), .start = start_in_session, .owner = &may_start, .request = request});
    workers_show_log();
    if (answer || interrupts_take())
        return answer;
    if (*line_refusal())
        sdwm_die("%s", line_refusal());
    if (may_start)
        sdwm_die("cannot start the workers on this machine");
    return NULL;
}

static void die_if_lost(void)
{
    char name[WATCHDOG_NAME_BYTES];
    if (watchdog_knows_of_loss(script_watchdog_name(name)))
        sdwm_die(WATCHDOG_LOSS);
}

static parcel_t *call_job(bool may_start, message_t request)
{
    reached_t reached =
        reach_call(&(reach_t){.request = request, .starter = may_start ? &workers_of_job : NULL});
    workers_show_log();
    // A command's own root has the queue that it means, so the end of that root is no empty queue.
    bool is_empty =
        reached.verdict == REACH_NO_BROKERS && !reached.has_lost_queue && !may_start && !*origin_name();
    if (reached.answer || is_empty || interrupts_take())
        return reached.answer;
    die_if_lost();
    sdwm_die("%s", reached.why);
}

static bool take_note(const frame_t *frame)
{
    client_note_t note;
    if (!message_get(frame, &client_note_type, &note))
        return false;
    sdwm_say("%s", note.text);
    return true;
}

// Takes over the root's first message.
static parcel_t *await_opening(parcel_t *first)
{
    if (first->type == queue_opened_type.code)
        return first;
    frame_t frame = parcel_frame(first);
    take_note(&frame);
    parcel_drop(first);
    parcel_t *opened = line_await(&queue_opened_type, INFINITY);
    if (!opened)
        connection_die("nothing was done");
    return opened;
}

parcel_t *connection_call(connection_purpose_t purpose, needs_t needs, bool gives_way)
{
    char *folder = get_current_dir_name();
    bool may_start = purpose != CONNECTION_TO_ASK, has_job = reach_has_job();
    if (!folder && may_start)
        sdwm_die("cannot find the current folder, which may have been removed; cd to a folder that exists");
    queue_open_t open = {.within = origin_name(), .folder = folder, .gives_way = gives_way, .needs = needs};
    message_t request = {&queue_open_type, &open};
    parcel_t *answer = has_job ? call_job(may_start, request) : call_session(may_start, request);
    free(folder);
    if (!answer && !interrupts_take())
        die_if_lost();
    if (answer && purpose == CONNECTION_TO_SUBMIT && !has_job)
        line_send(MSG(session_hold, script_outermost()));
    return answer ? await_opening(answer) : NULL;
}

bool connection_open(connection_purpose_t purpose, needs_t needs)
{
    parcel_t *answer = connection_call(purpose, needs, false);
    bool is_open = answer;
    parcel_drop(answer);
    return is_open;
}

bool connection_open_to_own_root(void)
{
    int root = rendezvous_connect(rendezvous_name_of_job());
    if (root < 0)
        return false;
    line_adopt(root);
    parcel_t *answer = rendezvous_ask(MSG(queue_open, .needs.cpus = 1), INFINITY);
    if (!answer)
        return false;
    parcel_drop(await_opening(answer));
    return true;
}

bool connection_deliver(const route_t *routes, void *owner)
{
    for (parcel_t *parcel; (parcel = line_next()); parcel_drop(parcel)) {
        frame_t frame = parcel_frame(parcel);
        if (!take_note(&frame) && !route_deliver(route_find(routes, &frame), owner, (sender_t){0}, &frame))
            sdwm_die("cannot understand the root broker; all nodes need the same version of DWM");
    }
    return line_is_open();
}

void connection_die(const char *consequence)
{
    workers_show_log();
    sdwm_die("%s; %s", *line_refusal() ? line_refusal() : "lost the root broker", consequence);
}
