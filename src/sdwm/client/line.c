// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/client/line.h"

#include <math.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "overlay/local.h"
#include "overlay/need.h"
#include "overlay/socket.h"
#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"

typedef struct letter {
    parcel_t *parcel;
    TAILQ_ENTRY(letter) entry;
} letter_t;

static struct {
    reactor_t *reactor;
    watch_t *timer, *bell;
    link_t *link;
    TAILQ_HEAD(, letter) inbox;
    char refusal[WIRE_TEXT_BYTES];
} line = {.inbox = TAILQ_HEAD_INITIALIZER(line.inbox)};

static void hang_up(void)
{
    link_close(line.link);
    line.link = NULL;
}

static bool take_hello(void *unused, sender_t sender, const void *hello)
{
    return wire_check_version(hello, "a broker", "sdwm", line.refusal);
}

static bool take_refusal(void *unused, sender_t sender, const void *refusal)
{
    snprintf(line.refusal, sizeof line.refusal, "%s", ((const refusal_t *)refusal)->reason);
    hang_up();
    return true;
}

static bool on_frame(void *unused, link_t *link, const frame_t *frame)
{
    letter_t *letter = NEW(letter_t, .parcel = parcel_of_frame(frame));
    TAILQ_INSERT_TAIL(&line.inbox, letter, entry);
    return true;
}

static void on_close(void *unused, link_t *link, const char *why)
{
    line.link = NULL;
}

static void on_time(void *unused)
{
}

static void on_bell(void *unused)
{
    interrupts_take();
}

static reactor_t *reactor(void)
{
    if (!line.reactor) {
        interrupts_watch();
        line.reactor = reactor_create(true);
        line.timer = watch_timer(line.reactor, on_time, NULL);
        line.bell = watch_input(line.reactor, interrupts_fd(), on_bell, NULL);
        watch_start(line.bell);
    }
    return line.reactor;
}

void line_adopt(int fd)
{
    static const route_t routes[] = {{&hello_type, take_hello}, {&refusal_type, take_refusal}, {0}};
    static const link_handler_t handler = {WIRE_BODY_BYTES, routes, on_frame, .on_close = on_close};
    line.link = local_greet(reactor(), fd, &handler, NULL);
    line_send(MSG(client_attach));
}

bool line_open(const char *name)
{
    reactor();
    int fd = socket_connect_locally(name);
    if (fd >= 0)
        line_adopt(fd);
    return fd >= 0;
}

void line_close(void)
{
    hang_up();
    for (parcel_t *parcel; (parcel = line_next());)
        parcel_drop(parcel);
}

bool line_is_open(void)
{
    return line.link || !TAILQ_EMPTY(&line.inbox);
}

pid_t line_peer(void)
{
    pid_t peer;
    return line.link && socket_is_own(link_fd(line.link), &peer) ? peer : 0;
}

const char *line_refusal(void)
{
    return line.refusal;
}

void line_forget_refusal(void)
{
    *line.refusal = '\0';
}

void line_send(message_t message)
{
    link_send(line.link, message);
}

static void step(double until_s)
{
    reactor_t *loop = reactor();
    if (isfinite(until_s))
        watch_after(line.timer, until_s - clock_now_s());
    else
        watch_stop(line.timer);
    reactor_step(loop);
}

static void raise_flag(void *flag)
{
    *(bool *)flag = true;
}

bool line_wait(double until_s, int fd)
{
    bool is_readable = false;
    watch_t *input = fd < 0 ? NULL : watch_input(reactor(), fd, raise_flag, &is_readable);
    if (input)
        watch_start(input);
    step(TAILQ_EMPTY(&line.inbox) ? until_s : 0);
    watch_free(input);
    return is_readable;
}

static parcel_t *take(letter_t *letter)
{
    parcel_t *parcel = letter->parcel;
    TAILQ_REMOVE(&line.inbox, letter, entry);
    free(letter);
    return parcel;
}

parcel_t *line_next(void)
{
    return TAILQ_EMPTY(&line.inbox) ? NULL : take(TAILQ_FIRST(&line.inbox));
}

parcel_t *line_await(const message_type_t *type, double until_s)
{
    for (letter_t *seen = NULL;; step(until_s)) {
        for (letter_t *letter; (letter = seen ? TAILQ_NEXT(seen, entry) : TAILQ_FIRST(&line.inbox));
             seen = letter)
            if (letter->parcel->type == type->code)
                return take(letter);
        if (!line.link || clock_now_s() >= until_s)
            return NULL;
    }
}
