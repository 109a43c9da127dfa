// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker/broker.h"

#include <stdio.h>
#include <stdlib.h>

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
