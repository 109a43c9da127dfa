// SPDX-License-Identifier: MIT
#include "wire/reduce.h"

#include <math.h>

// Values inside a message have no alignment.
typedef int32_t __attribute__((aligned(1), may_alias)) loose_int32_t;
typedef int64_t __attribute__((aligned(1), may_alias)) loose_int64_t;
typedef double __attribute__((aligned(1), may_alias)) loose_double_t;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define DEFINE_OPERATIONS(name, type, sum_type, least, most)                                                 \
    static void reset_##name(wire_op_t op, type *values, size_t length)                                      \
    {                                                                                                        \
        for (size_t i = 0; i < length; i++)                                                                  \
            values[i] = op == WIRE_SUM ? 0 : op == WIRE_MIN ? most : least;                                  \
    }                                                                                                        \
    static void apply_##name(wire_op_t op, type *out, const type *a, const type *b, size_t length)           \
    {                                                                                                        \
        for (size_t i = 0; op == WIRE_SUM && i < length; i++)                                                \
            out[i] = (sum_type)a[i] + (sum_type)b[i];                                                        \
        for (size_t i = 0; op != WIRE_SUM && i < length; i++)                                                \
            out[i] = (op == WIRE_MIN ? b[i] < a[i] : b[i] > a[i]) ? b[i] : a[i];                             \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_OPERATIONS(int32, loose_int32_t, uint32_t, INT32_MIN, INT32_MAX)
DEFINE_OPERATIONS(int64, loose_int64_t, uint64_t, INT64_MIN, INT64_MAX)
DEFINE_OPERATIONS(double, loose_double_t, double, -INFINITY, INFINITY)

void wire_reduction_reset(const wire_reduction_t *reduction, void *values)
{
    if (reduction->type == WIRE_INT32)
        reset_int32(reduction->op, values, reduction->length);
    else if (reduction->type == WIRE_INT64)
        reset_int64(reduction->op, values, reduction->length);
    else
        reset_double(reduction->op, values, reduction->length);
}

void wire_reduction_apply(const wire_reduction_t *reduction, void *out, const void *left, const void *right)
{
    if (reduction->type == WIRE_INT32)
        apply_int32(reduction->op, out, left, right, reduction->length);
    else if (reduction->type == WIRE_INT64)
        apply_int64(reduction->op, out, left, right, reduction->length);
    else
        apply_double(reduction->op, out, left, right, reduction->length);
}

size_t wire_reductions_bytes(const wire_reductions_t *all)
{
    size_t bytes = 0;
    for (uint32_t i = 0; i < all->count; i++)
        bytes += wire_reduction_stride(&all->each[i]);
    return bytes;
}

void wire_reductions_reset(const wire_reductions_t *all, void *values)
{
    for (size_t i = 0, at = 0; i < all->count; at += wire_reduction_stride(&all->each[i++]))
        wire_reduction_reset(&all->each[i], (char *)values + at);
}

void wire_reductions_add(const wire_reductions_t *all, void *total, const void *values)
{
    for (size_t i = 0, at = 0; i < all->count; at += wire_reduction_stride(&all->each[i++]))
        wire_reduction_apply(&all->each[i], (char *)total + at, (char *)total + at,
                             (const char *)values + at);
}
