// SPDX-License-Identifier: MIT
// The reductions of a loop or pool. Their values lie end to end, each array padded to 8 bytes, in the byte
// order of the machine, as packets do.
#ifndef DWM_WIRE_REDUCE_H
#define DWM_WIRE_REDUCE_H

#include "common/codec.h"

enum {
    WIRE_MAX_REDUCTIONS = 16,
    WIRE_MAX_REDUCE_BYTES = 16 << 20,
};

typedef enum {
    WIRE_INT32,
    WIRE_INT64,
    WIRE_DOUBLE,
    WIRE_TYPE_COUNT,
} wire_number_t;

typedef enum {
    WIRE_SUM,
    WIRE_MIN,
    WIRE_MAX,
    WIRE_OP_COUNT,
} wire_op_t;

typedef struct {
    uint32_t length;
    wire_number_t type;
    wire_op_t op;
} wire_reduction_t;

typedef struct {
    uint32_t count;
    wire_reduction_t each[WIRE_MAX_REDUCTIONS];
} wire_reductions_t;

// Without padding.
static inline size_t wire_reduction_bytes(const wire_reduction_t *reduction)
{
    return (size_t)reduction->length * (reduction->type == WIRE_INT32 ? 4 : 8);
}

static inline size_t wire_reduction_stride(const wire_reduction_t *reduction)
{
    return (wire_reduction_bytes(reduction) + 7) & ~(size_t)7;
}

void wire_reduction_reset(const wire_reduction_t *reduction, void *values);
// `out` may be either operand. Integer sums wrap around.
void wire_reduction_apply(const wire_reduction_t *reduction, void *out, const void *left, const void *right);

size_t wire_reductions_bytes(const wire_reductions_t *all);
void wire_reductions_reset(const wire_reductions_t *all, void *values);
void wire_reductions_add(const wire_reductions_t *all, void *total, const void *values);

#endif
