// SPDX-License-Identifier: MIT
// A collective call. Every rank makes the same calls in the same order; the brokers check that they do.
#ifndef DWM_WIRE_CALL_H
#define DWM_WIRE_CALL_H

#include "wire/reduce.h"

typedef enum {
    WIRE_CALL_INIT,
    WIRE_CALL_BCAST,
    WIRE_CALL_LOOP,
    WIRE_CALL_POOL,
    WIRE_CALL_END, // of either
    WIRE_CALL_FINALIZE,
    WIRE_CALL_COUNT,
} wire_call_kind_t;

// On these, ranks must agree.
enum {
    WIRE_SINGLE = 1,
    WIRE_REPEATABLE = 2,
    WIRE_HAS_BOUND = 1 << 16,
    WIRE_BOUND_IS_MAX = 1 << 17,
};

// These hold for the call if they hold for any rank.
enum {
    WIRE_LACKS_PMIX = 1,
    WIRE_GATHERS = 2,
    WIRE_CANCELS = 4,
    WIRE_LATE = 8,       // a rank is still in a revoked packet, and its broker stands in
    WIRE_IS_SOURCE = 16, // of the broadcast
};

typedef struct {
    wire_call_kind_t kind;
    int64_t first, second; // a loop's bounds, or a broadcast's size and root
    uint32_t flags, marks;
    uint32_t leader;      // the lowest rank in the call
    uint64_t least_items; // the sum of what the ranks have stated for a loop
    wire_reductions_t reductions;
} wire_call_t;

static inline bool wire_call_begins_work(wire_call_kind_t kind)
{
    return kind == WIRE_CALL_LOOP || kind == WIRE_CALL_POOL;
}

void wire_put_call(wire_writer_t *writer, const wire_call_t *call);
wire_call_t wire_get_call(wire_reader_t *reader);

// Adds one more rank's call to `all`. If they disagree, returns false and names both in `reason`.
bool wire_call_merge(wire_call_t *all, const wire_call_t *one, char *reason, size_t size);

#endif
