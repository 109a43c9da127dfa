// SPDX-License-Identifier: GPL-2.0-or-later
// What is yet to happen, by time, and at equal times in the order of adding.
#ifndef DWM_SIM_EVENTS_H
#define DWM_SIM_EVENTS_H

#include "common/codec.h"

typedef struct event_s event_t;
struct event_s {
    double at_s;
    uint64_t serial;
    void (*happen)(event_t *event);
    uint32_t node, task;
    wire_writer_t *body; // of a message
};

// Start from {0}, and free `each`.
typedef struct {
    event_t *each;
    size_t count, capacity;
    uint64_t serial;
} events_t;

void events_add(events_t *events, event_t event);
// Returns false if none is left.
bool events_next(events_t *events, event_t *event);

#endif
