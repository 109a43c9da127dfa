// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/broker.h"

#include <stdio.h>
#include <stdlib.h>

#include "wire/message.h"

void *broker_need(void *memory)
{
    if (!memory) {
        fputs("dwm: error: the broker is out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void broker_after(struct event *timer, double delay_s)
{
    long delay_us = delay_s * 1e6;
    event_add(timer, &(struct timeval){delay_us / 1000000, delay_us % 1000000});
}

static void raise_flag(int fd, short what, void *flag)
{
    *(bool *)flag = true;
}

void broker_run_while(struct event_base *base, bool (*holds)(void *owner), void *owner, double limit_s)
{
    bool is_late = false;
    struct event *deadline = broker_need(evtimer_new(base, raise_flag, &is_late));
    if (limit_s > 0)
        broker_after(deadline, limit_s);
    while (!is_late && holds(owner))
        event_base_loop(base, EVLOOP_ONCE);
    event_free(deadline);
}

void broker_outlive_starter(struct event_base *base, bool (*holds)(void *owner), void *owner)
{
    bool is_gone = false;
    event_base_once(base, WIRE_LIFELINE_FD, EV_READ, raise_flag, &is_gone, NULL);
    while (!is_gone)
        event_base_loop(base, EVLOOP_ONCE);
    broker_run_while(base, holds, owner, 0);
}

void broker_keep_ticking(struct event *timer, double delay_s, bool ticking)
{
    if (!ticking)
        evtimer_del(timer);
    else if (!evtimer_pending(timer, NULL))
        broker_after(timer, delay_s);
}
