// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/client/enrolment.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "libdwm/launcher.h"
#include "overlay/local.h"
#include "sdwm/client/common.h"

// The node's first task makes the broker's socket, and the others may get here before it.
enum {
    CONNECT_PAUSE_MS = 5,
    CONNECT_TRIES = 2000,
};

bool enrolment_lacks_brokers(void)
{
    launcher_t launcher = launcher_find();
    return launcher.kind == LAUNCHER_SRUN && launcher.tasks > 1 && !launcher.lacks_broker;
}

start_t enrolment_find_place(uint32_t local_tasks)
{
    // The user's settings for libdwm are meant for the commands.
    unsetenv("DWM_TASKS");
    unsetenv("DWM_REPORT");
    unsetenv("DWM_LAUNCHER");
    if (local_tasks) {
        char count[16];
        snprintf(count, sizeof count, "%u", local_tasks);
        setenv("DWM_TASKS", count, 1);
        setenv("DWM_LAUNCHER", "none", 1);
    }
    start_t place;
    start_find_broker(&place);
    return place;
}

static void end(enrolment_t *enrolment, bool has_failed)
{
    link_close(enrolment->link);
    enrolment->link = NULL;
    enrolment->has_failed = has_failed;
}

static bool take_refusal(void *enrolment, sender_t sender, const void *refusal)
{
    sdwm_say("%s", ((const refusal_t *)refusal)->reason);
    end(enrolment, true);
    return true;
}

static bool take_hello(void *enrolment, sender_t sender, const void *hello)
{
    char error[WIRE_TEXT_BYTES];
    return wire_check_version(hello, "a broker", "sdwm", error) ||
           take_refusal(enrolment, sender, &(refusal_t){.reason = error});
}

static bool take_welcome(void *enrolment, sender_t sender, const void *welcome)
{
    ((enrolment_t *)enrolment)->welcome = *(const worker_welcome_t *)welcome;
    return true;
}

static bool take_dismiss(void *enrolment, sender_t sender, const void *dismiss)
{
    ((enrolment_t *)enrolment)->is_dismissed = true;
    end(enrolment, ((const worker_dismiss_t *)dismiss)->has_failed);
    return true;
}

static bool on_frame(void *owner, link_t *link, const frame_t *frame)
{
    enrolment_t *enrolment = owner;
    return route_deliver(route_find(enrolment->routes, frame), enrolment, (sender_t){.link = link}, frame);
}

static void on_close(void *owner, link_t *link, const char *why)
{
    enrolment_t *enrolment = owner;
    enrolment->link = NULL;
    enrolment->has_failed = true;
}

void enrolment_dial(enrolment_t *enrolment, reactor_t *reactor, const start_t *place, const route_t *routes)
{
    static const route_t own_routes[] = {{&hello_type, take_hello},
                                         {&refusal_type, take_refusal},
                                         {&worker_welcome_type, take_welcome},
                                         {&worker_dismiss_type, take_dismiss},
                                         {0}};
    static const link_handler_t own = {WIRE_BODY_BYTES, own_routes, on_frame, on_close, .takes_pings = true};
    *enrolment = (enrolment_t){.routes = routes};
    char node[WIRE_TEXT_BYTES];
    for (int tries = 1; !(enrolment->link = local_dial(reactor, place->broker, &own, enrolment)); tries++) {
        if (errno != ECONNREFUSED || tries == CONNECT_TRIES)
            sdwm_die("cannot reach the broker on %s: %m", launcher_node_name(node));
        poll(NULL, 0, CONNECT_PAUSE_MS);
    }
}

void enrolment_attach(enrolment_t *enrolment, const start_t *place, workers_lifetime_t lifetime,
                      const char *name, const message_t *news)
{
    link_send(enrolment->link, MSG(task_attach, place->local_id, place->rank));
    if (news)
        link_send(enrolment->link, *news);
    link_send(enrolment->link, MSG(worker_attach, .lifetime = lifetime, .name = name));
}
