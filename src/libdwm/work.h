// SPDX-License-Identifier: MIT
// What loops and pools have in common. There is one work at a time, and its address is the user's handle.
// A false result follows an error.
#ifndef DWM_LIBDWM_WORK_H
#define DWM_LIBDWM_WORK_H

#include "libdwm/dwm.h"
#include "services/collective/messages.h"

typedef enum {
    WORK_CLOSED,
    WORK_NEW,     // the other ranks have not heard of it
    WORK_BETWEEN, // seeding, or waiting for a packet
    WORK_IN_PACKET,
    WORK_OVER,
} work_state_t;

typedef struct {
    wire_call_t call;
    work_state_t state;
    void *variables[WIRE_MAX_REDUCTIONS];
    double *best, sign, shared_bound; // the bound is sign * *best, so that lower is always better
    double earlier_bound;             // as the current packet began
    dwm_gather_t *gather;
    void *argument;
    unsigned exceptions; // of C++, that were unwinding the stack as it began

    uint64_t frames;        // sent as part of packets
    size_t result_bytes;    // of the current packet
    size_t put_bytes;       // likewise, or of the seeds
    wire_writer_t children; // a list of packets that are not yet in the deque
    wire_writer_t packet;   // the current one
    double packet_began_s, looked_s;
} work_t;

// Returns NULL after an error.
work_t *work_begin(const char *function, wire_call_t call);
// Returns the work if the handle is that of the open one of this kind; else NULL, after an error.
work_t *work_of(const void *handle, wire_call_kind_t kind, const char *function);

// All of these take NULL, and then fail.
bool work_reduce(work_t *work, void *variables, size_t count, dwm_type_t type, dwm_op_t op);
bool work_bound(work_t *work, double *best, dwm_op_t op);
bool work_gather(work_t *work, dwm_gather_t *gather, void *argument);
bool work_least(work_t *work, int64_t items);
bool work_result(work_t *work, const void *data, size_t size);
// These two return what the user's functions do.
int work_next(work_t *work);
int work_end(work_t *work);

// Whether a C++ exception that was thrown during the work is unwinding the stack.
bool work_is_unwinding(const work_t *work);
// Tells the other ranks of the work, unless that is done.
bool work_start(work_t *work);
// Sleeps until the broker has what is wanted, or the work is over.
bool work_wait(work_t *work, wait_reason_t reason, bool *is_over);
// Rings if others are hungry and the deque has packets.
bool work_offer(void);

#endif
