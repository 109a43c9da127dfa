// SPDX-License-Identifier: GPL-2.0-or-later
// The two perf events on one thread. They are not inherited and send no signal, so the thread cannot tell.
#ifndef DWM_MPIWAIT_EVENTS_H
#define DWM_MPIWAIT_EVENTS_H

#include <stdbool.h>

#include "mpiwait/profiler.h"

// The kernel overwrites its oldest samples, so the latest are always there.
typedef struct {
    int fd;
    struct perf_event_mmap_page *page;
    size_t bytes;
    uint64_t read_head;
} ring_t;

typedef struct {
    ring_t rings[2]; // by PROFILER_TICK and PROFILER_SWITCH
} events_t;

// Whether this code knows its registers.
bool events_suit_processor(void);

// Only this needs privileges. Nothing is recorded until events_start. Either way, call events_close.
bool events_open(events_t *events, pid_t tid);
bool events_start(events_t *events, uint32_t depth);
void events_close(events_t *events);
void events_set_period(events_t *events, uint32_t period_us);

// Fills in the samples since the last call, the latest first, and returns their number.
size_t events_read(events_t *events, profiler_kind_t kind, profiler_record_t *samples, size_t most);
// Fills in the kind and the times.
void events_state(const events_t *events, profiler_record_t *state);

#endif
