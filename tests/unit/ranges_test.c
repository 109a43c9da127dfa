// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include <stdlib.h>

#include "sched/ranges.h"

enum {
    ITEMS = 64
};

static uint64_t bits_of(sched_range_t range)
{
    uint64_t bits = 0;
    for (int64_t item = range.lo; item < range.hi; item++)
        bits |= 1ULL << item;
    return bits;
}

static void assert_are(const sched_ranges_t *ranges, uint64_t wanted)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        assert_true(ranges->each[i].lo < ranges->each[i].hi);
        assert_true(i == 0 || ranges->each[i - 1].hi < ranges->each[i].lo);
        bits |= bits_of(ranges->each[i]);
    }
    assert_int_equal(bits, wanted);
    assert_int_equal(ranges->items, __builtin_popcountll(wanted));
}

static void random_changes_agree_with_a_set_of_bits(void **state)
{
    sched_ranges_t ranges = {0};
    uint64_t wanted = 0;
    srand48(1);
    for (int i = 0; i < 50000; i++) {
        sched_range_t range = {.lo = lrand48() % (ITEMS - 8)};
        range.hi = range.lo - 1 + lrand48() % 10;
        uint64_t bits = bits_of(range);
        assert_int_equal(sched_ranges_hold(&ranges, range), bits && (wanted & bits) == bits);
        uint64_t there = wanted & bits, lowest = there & -there;
        assert_int_equal(bits_of(sched_ranges_overlap(&ranges, range)), there & ~(there + lowest));
        if (!there) {
            sched_ranges_add(&ranges, range);
            wanted |= bits;
        } else if (i % 5 == 0) {
            sched_ranges_remove(&ranges, range);
            wanted &= ~bits;
        } else if (i % 17 == 0) {
            sched_range_t taken = sched_ranges_take(&ranges, 3);
            assert_int_equal(taken.lo, __builtin_ctzll(wanted));
            assert_true(taken.hi - taken.lo == 3 ||
                        (taken.hi - taken.lo < 3 && !(wanted >> 1 >> (taken.hi - 1) & 1)));
            wanted &= ~bits_of(taken);
        }
        assert_are(&ranges, wanted);
    }
    sched_ranges_free(&ranges);
}

static void the_ends_of_int64_are_items_like_any_other(void **state)
{
    sched_ranges_t ranges = {0};
    sched_ranges_add(&ranges, (sched_range_t){INT64_MIN, -1});
    assert_int_equal(ranges.items, INT64_MAX);
    assert_int_equal(sched_ranges_take(&ranges, UINT64_MAX).hi, -1);
    sched_ranges_add(&ranges, (sched_range_t){INT64_MAX - 2, INT64_MAX});
    assert_int_equal(sched_ranges_take(&ranges, 1).hi, INT64_MAX - 1);
    sched_ranges_remove(&ranges, (sched_range_t){INT64_MIN, INT64_MAX});
    assert_int_equal(ranges.count, 0);
    assert_int_equal(sched_ranges_take(&ranges, 1).hi, 0);
    sched_ranges_free(&ranges);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_changes_agree_with_a_set_of_bits),
        cmocka_unit_test(the_ends_of_int64_are_items_like_any_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
