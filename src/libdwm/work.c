// SPDX-License-Identifier: MIT
// Declaring a work, and its results.
#include "libdwm/work.h"

#include <math.h>

#include "libdwm/channel.h"
#include "libdwm/error.h"
#include "libdwm/session.h"

_Static_assert(DWM_RESULT_MAX <= WIRE_DATA_BYTES, "a result fits a frame");
_Static_assert((int)DWM_SINGLE == WIRE_SINGLE && (int)DWM_REPEATABLE == WIRE_REPEATABLE &&
                   (int)DWM_DOUBLE == WIRE_DOUBLE && (int)DWM_INT64 == WIRE_INT64 &&
                   (int)DWM_MIN == WIRE_MIN && (int)DWM_MAX == WIRE_MAX,
               "these travel as they are");

// The broker keeps a repeatable packet's results until it is committed.
enum {
    MAX_HELD_BYTES = 1 << 30
};

static work_t current;

// The Itanium C++ ABI defines this record and function. The symbol is null in a program without C++.
typedef struct {
    void *caught;
    unsigned uncaught;
} cxx_exceptions_t;

cxx_exceptions_t *cxx_exceptions(void) __asm__("__cxa_get_globals") __attribute__((weak));

static unsigned uncaught_exceptions(void)
{
    return cxx_exceptions ? cxx_exceptions()->uncaught : 0;
}

bool work_is_unwinding(const work_t *work)
{
    return uncaught_exceptions() > work->exceptions;
}

static bool deliver(int rank, const void *data, size_t size)
{
    if (!current.gather)
        return error_raise("rank %d sent a result, but rank 0 has named no function to gather it", rank);
    current.gather(rank, data, size, current.argument);
    return true;
}

static bool take_result(const work_result_t *result)
{
    return deliver(result->rank, result->data.data, result->data.size);
}

work_t *work_begin(const char *function, wire_call_t call)
{
    unsigned known = DWM_REPEATABLE | (call.kind == WIRE_CALL_LOOP ? DWM_SINGLE : 0);
    if (session_is_idle(function) && call.flags & ~known)
        error_raise("%s was given unknown flags %#x", function, call.flags & ~known);
    if (error_occurred)
        return NULL;
    current = (work_t){.call = call, .state = WORK_NEW, .shared_bound = INFINITY};
    current.exceptions = uncaught_exceptions();
    session_set_busy(true);
    channel_on_result(take_result);
    return &current;
}

work_t *work_of(const void *handle, wire_call_kind_t kind, const char *function)
{
    if (error_occurred)
        return NULL;
    if (handle == &current && current.state != WORK_CLOSED && current.call.kind == kind &&
        channel_deque.shared)
        return &current;
    error_raise("%s was given a %s that is not open", function, kind == WIRE_CALL_LOOP ? "loop" : "pool");
    return NULL;
}

static bool is_new(const work_t *work, const char *what)
{
    return work &&
           (work->state == WORK_NEW || error_raise("%s must come before the first next or put", what));
}

bool work_reduce(work_t *work, void *variables, size_t count, dwm_type_t type, dwm_op_t op)
{
    if (!is_new(work, "a reduction"))
        return false;
    wire_reductions_t *all = &work->call.reductions;
    wire_reduction_t one = {count, (wire_number_t)type, (wire_op_t)op};
    if (!variables || (unsigned)type >= WIRE_TYPE_COUNT || (unsigned)op >= WIRE_OP_COUNT)
        return error_raise(
            "a reduction needs variables, a type such as DWM_DOUBLE and then an operation such as DWM_SUM");
    if (all->count == WIRE_MAX_REDUCTIONS || count > WIRE_MAX_REDUCE_BYTES ||
        wire_reductions_bytes(all) + wire_reduction_stride(&one) > WIRE_MAX_REDUCE_BYTES)
        return error_raise(
            "a loop or pool can have 16 reductions, of 16 MiB in all; send the rest as results");
    work->variables[all->count] = variables;
    all->each[all->count++] = one;
    wire_reduction_reset(&one, variables);
    return true;
}

bool work_bound(work_t *work, double *best, dwm_op_t op)
{
    if (!is_new(work, "the bound"))
        return false;
    if (!best || isnan(*best) || work->best || (op != DWM_MIN && op != DWM_MAX))
        return error_raise("a loop or pool can have one bound, which needs a number and DWM_MIN or DWM_MAX");
    work->best = best;
    work->sign = op == DWM_MIN ? 1 : -1;
    work->call.flags |= WIRE_HAS_BOUND | (op == DWM_MAX ? WIRE_BOUND_IS_MAX : 0);
    return true;
}

bool work_gather(work_t *work, dwm_gather_t *gather, void *argument)
{
    if (!is_new(work, "gather"))
        return false;
    work->gather = gather;
    work->argument = argument;
    work->call.marks = gather ? WIRE_GATHERS : 0;
    return true;
}

bool work_least(work_t *work, int64_t items)
{
    if (!is_new(work, "dwm_loop_least"))
        return false;
    if (items < 1 || (items > 1 && work->call.flags & DWM_SINGLE))
        return error_raise("dwm_loop_least needs at least 1 item, and exactly 1 with DWM_SINGLE");
    work->call.least_items = items > 1 ? items : 0;
    return true;
}

bool work_result(work_t *work, const void *data, size_t size)
{
    if (!work)
        return false;
    if (work->state != WORK_IN_PACKET)
        return error_raise("a result was sent outside a packet");
    if (size > DWM_RESULT_MAX)
        return error_raise("a result has %zu bytes; send at most %d at a time", size, DWM_RESULT_MAX);
    bool repeatable = work->call.flags & DWM_REPEATABLE;
    if (repeatable && (work->result_bytes += size + FRAME_HEADER_BYTES) > MAX_HELD_BYTES)
        return error_raise("a repeatable packet has over 1 GiB of results; use smaller packets, for example "
                           "with DWM_SINGLE");
    if (!repeatable && dwm_rank() == 0)
        return deliver(0, data, size);
    work->frames++;
    return channel_send(MSG(work_result, dwm_rank(), .data = {data, size}));
}
