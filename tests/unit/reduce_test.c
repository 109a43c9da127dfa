// SPDX-License-Identifier: GPL-2.0-or-later
// Reductions: their identities, operations and layout.
#include "unit.h"

#include <stdlib.h>

#include "wire/reduce.h"

typedef union {
    int32_t int32[3];
    int64_t int64[3];
    double real[3];
} three_t;

static void assert_applies(wire_number_t type, wire_op_t op, three_t left, three_t right, three_t wanted)
{
    wire_reduction_t reduction = {3, type, op};
    size_t size = wire_reduction_bytes(&reduction);
    three_t apart, in_left = left, in_right = right;
    wire_reduction_apply(&reduction, &apart, &left, &right);
    wire_reduction_apply(&reduction, &in_left, &in_left, &right);
    wire_reduction_apply(&reduction, &in_right, &left, &in_right);
    assert_memory_equal(&apart, &wanted, size);
    assert_memory_equal(&in_left, &wanted, size);
    assert_memory_equal(&in_right, &wanted, size);
}

#define INT32S(...) ((three_t){.int32 = {__VA_ARGS__}})
#define INT64S(...) ((three_t){.int64 = {__VA_ARGS__}})
#define REALS(...) ((three_t){.real = {__VA_ARGS__}})

static void each_operation_works_element_by_element(void **state)
{
    assert_applies(WIRE_INT32, WIRE_SUM, INT32S(1, -7, 5), INT32S(2, 3, -9), INT32S(3, -4, -4));
    assert_applies(WIRE_INT32, WIRE_MIN, INT32S(1, -7, 5), INT32S(2, 3, -9), INT32S(1, -7, -9));
    assert_applies(WIRE_INT32, WIRE_MAX, INT32S(1, -7, 5), INT32S(2, 3, -9), INT32S(2, 3, 5));
    // A double could not tell this from its neighbours.
    int64_t big = (1LL << 60) + 1;
    assert_applies(WIRE_INT64, WIRE_SUM, INT64S(big, -7, 5), INT64S(2, 3, -big),
                   INT64S(big + 2, -4, 5 - big));
    assert_applies(WIRE_INT64, WIRE_MIN, INT64S(big, -7, 5), INT64S(big - 1, 3, -9), INT64S(big - 1, -7, -9));
    assert_applies(WIRE_INT64, WIRE_MAX, INT64S(big, -7, 5), INT64S(big + 1, 3, -9), INT64S(big + 1, 3, 5));
    assert_applies(WIRE_DOUBLE, WIRE_SUM, REALS(0.5, -7, 5), REALS(0.25, 3, -9), REALS(0.75, -4, -4));
    assert_applies(WIRE_DOUBLE, WIRE_MIN, REALS(0.5, -7, 5), REALS(0.25, 3, -9), REALS(0.25, -7, -9));
    assert_applies(WIRE_DOUBLE, WIRE_MAX, REALS(0.5, -7, 5), REALS(0.25, 3, -9), REALS(0.5, 3, 5));
}

static void the_identity_changes_no_value_however_extreme(void **state)
{
    const three_t extremes[WIRE_TYPE_COUNT] = {
        INT32S(INT32_MIN, 0, INT32_MAX), INT64S(INT64_MIN, 0, INT64_MAX), REALS(-INFINITY, 0, INFINITY)};
    for (wire_number_t type = 0; type < WIRE_TYPE_COUNT; type++)
        for (wire_op_t op = 0; op < WIRE_OP_COUNT; op++) {
            three_t identity = INT64S(-1, -1, -1);
            wire_reduction_reset(&(wire_reduction_t){3, type, op}, &identity);
            assert_applies(type, op, identity, extremes[type], extremes[type]);
            assert_applies(type, op, extremes[type], identity, extremes[type]);
        }
}

// So a total that fits is exact, in whatever order the shares come.
static void integer_sums_wrap_around(void **state)
{
    assert_applies(WIRE_INT32, WIRE_SUM, INT32S(INT32_MAX, INT32_MIN), INT32S(1, -1),
                   INT32S(INT32_MIN, INT32_MAX));
    assert_applies(WIRE_INT64, WIRE_SUM, INT64S(INT64_MAX, INT64_MIN), INT64S(1, -1),
                   INT64S(INT64_MIN, INT64_MAX));
}

static void a_share_that_is_no_number_does_not_replace_a_minimum_or_maximum(void **state)
{
    assert_applies(WIRE_DOUBLE, WIRE_MIN, REALS(1, INFINITY), REALS(NAN, NAN), REALS(1, INFINITY));
    assert_applies(WIRE_DOUBLE, WIRE_MAX, REALS(1, -INFINITY), REALS(NAN, NAN), REALS(1, -INFINITY));
}

static void values_lie_end_to_end_padded_and_at_any_address(void **state)
{
    const wire_reductions_t all = {4,
                                   {{3, WIRE_INT32, WIRE_SUM},
                                    {0, WIRE_INT64, WIRE_SUM},
                                    {1, WIRE_DOUBLE, WIRE_MIN},
                                    {2, WIRE_INT64, WIRE_MAX}}};
    const struct {
        int32_t sums[3], padding;
        double least;
        int64_t most[2];
    } first = {{1, 2, 3}, 11, 2.5, {-4, 9}}, second = {{10, 20, 30}, 22, 7, {-6, 10}},
      wanted = {{11, 22, 33}, 0, 2.5, {-4, 10}};
    assert_int_equal(wire_reductions_bytes(&all), sizeof wanted);
    assert_int_equal(wire_reductions_bytes(&(wire_reductions_t){0}), 0);

    // The sanitizers object to a misaligned access, and to one past the end.
    char *memory = calloc(1, sizeof wanted + 1), *total = memory + 1;
    wire_reductions_reset(&all, total);
    wire_reductions_add(&all, total, &first);
    wire_reductions_add(&all, total, &second);
    assert_memory_equal(total, &wanted, sizeof wanted);
    free(memory);
}

static void the_size_of_the_longest_reduction_does_not_overflow(void **state)
{
    const wire_reductions_t all = {2,
                                   {{UINT32_MAX, WIRE_INT32, WIRE_SUM}, {UINT32_MAX, WIRE_DOUBLE, WIRE_SUM}}};
    assert_int_equal(wire_reductions_bytes(&all), 12ULL * UINT32_MAX + 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_operation_works_element_by_element),
        cmocka_unit_test(the_identity_changes_no_value_however_extreme),
        cmocka_unit_test(integer_sums_wrap_around),
        cmocka_unit_test(a_share_that_is_no_number_does_not_replace_a_minimum_or_maximum),
        cmocka_unit_test(values_lie_end_to_end_padded_and_at_any_address),
        cmocka_unit_test(the_size_of_the_longest_reduction_does_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
