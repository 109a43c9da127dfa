// SPDX-License-Identifier: MIT
// Loops and their results.
#include <stdlib.h>

#include "libdwm/channel.h"
#include "libdwm/dwm.h"
#include "libdwm/session.h"

_Static_assert(DWM_RESULT_MAX <= WIRE_DATA_BYTES, "a result fits a frame");
_Static_assert((int)DWM_SINGLE == (int)WIRE_LOOP_SINGLE, "flags travel as they are");

struct dwm_loop {
    wire_call_t call;
    enum {
        LOOP_NEW,
        LOOP_IN_PACKET,
        LOOP_FINISHED,
    } state;
    dwm_gather_t *gather;
    void *argument;
    uint64_t sent;     // results of the current packet
    uint64_t gathered; // results from other ranks
};

static dwm_loop_t *current;

static void require_current(const dwm_loop_t *loop, const char *function)
{
    if (!loop || loop != current)
        fatal("%s was given a loop that is not open", function);
}

dwm_loop_t *dwm_loop_begin(int64_t lo, int64_t hi, unsigned flags)
{
    session_require_idle(__func__);
    int64_t count;
    if (flags & ~(unsigned)DWM_SINGLE)
        fatal("dwm_loop_begin was given unknown flags %#x", flags);
    if (hi > lo && __builtin_sub_overflow(hi, lo, &count))
        fatal("dwm_loop_begin was given more than INT64_MAX items");
    current = calloc(1, sizeof *current);
    if (!current)
        fatal("out of memory");
    current->call = (wire_call_t){.kind = WIRE_CALL_LOOP, .first = lo, .second = hi, .flags = flags};
    session_set_in_loop(true);
    return current;
}

int dwm_loop_gather(dwm_loop_t *loop, dwm_gather_t *gather, void *argument)
{
    require_current(loop, __func__);
    if (loop->state != LOOP_NEW)
        fatal("dwm_loop_gather was called after dwm_loop_next");
    loop->gather = gather;
    loop->argument = argument;
    return 0;
}

static void deliver(dwm_loop_t *loop, int rank, const void *data, size_t size)
{
    if (!loop->gather)
        fatal("rank %d sent a result, but rank 0 has not called dwm_loop_gather", rank);
    loop->gather(rank, data, size, loop->argument);
}

static void take_result(dwm_loop_t *loop, wire_type_t type, wire_reader_t *body)
{
    int rank = wire_get_u32(body);
    channel_check(loop && type == WIRE_RESULT && !body->failed);
    loop->gathered++;
    deliver(loop, rank, body->data, body->left);
}

int dwm_loop_result(dwm_loop_t *loop, const void *data, size_t size)
{
    require_current(loop, __func__);
    if (loop->state != LOOP_IN_PACKET)
        fatal("dwm_loop_result was called outside a packet");
    if (size > DWM_RESULT_MAX)
        fatal("dwm_loop_result was given %zu bytes; send at most %d at a time", size, DWM_RESULT_MAX);
    if (dwm_rank() == 0) {
        deliver(loop, 0, data, size);
        return 0;
    }
    wire_writer_t body = {0};
    wire_put_u32(&body, dwm_rank());
    wire_put_raw(&body, data, size);
    channel_send(WIRE_RESULT, &body);
    loop->sent++;
    return 0;
}

int dwm_progress(void)
{
    dwm_fd();
    if (channel_is_readable()) {
        wire_reader_t body;
        wire_type_t type = channel_receive(&body);
        take_result(current, type, &body);
    }
    return 0;
}

static void ask_for_packet(dwm_loop_t *loop)
{
    // Entering only now means that no result can arrive before dwm_loop_gather.
    if (loop->state == LOOP_NEW) {
        session_enter(&loop->call);
        return;
    }
    wire_writer_t body = {0};
    wire_put_u64(&body, loop->sent);
    channel_send(WIRE_NEXT, &body);
    loop->sent = 0;
}

// The root counts results but does not carry them, so the last may still be on their way.
static void finish(dwm_loop_t *loop, uint64_t results)
{
    while (dwm_rank() == 0 && loop->gathered < results) {
        wire_reader_t body;
        wire_type_t type = channel_receive(&body);
        take_result(loop, type, &body);
    }
    loop->state = LOOP_FINISHED;
}

int dwm_loop_next(dwm_loop_t *loop, int64_t *lo, int64_t *hi)
{
    require_current(loop, __func__);
    if (loop->state != LOOP_FINISHED)
        ask_for_packet(loop);
    while (loop->state != LOOP_FINISHED) {
        wire_reader_t body;
        wire_type_t type = channel_receive(&body);
        if (type == WIRE_PACKET) {
            *lo = wire_get_u64(&body);
            *hi = wire_get_u64(&body);
            channel_check(!body.failed);
            loop->state = LOOP_IN_PACKET;
            return 1;
        }
        if (type == WIRE_FINISHED)
            finish(loop, wire_get_u64(&body));
        else if (type != WIRE_RELEASE)
            take_result(loop, type, &body);
    }
    return 0;
}

int dwm_loop_end(dwm_loop_t *loop)
{
    require_current(loop, __func__);
    if (loop->state != LOOP_FINISHED)
        fatal("dwm_loop_end was called before dwm_loop_next had returned 0");
    free(loop);
    current = NULL;
    session_set_in_loop(false);
    return 0;
}
