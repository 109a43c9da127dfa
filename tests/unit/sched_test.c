// SPDX-License-Identifier: GPL-2.0-or-later
// Single decisions of the scheduler.
#include "unit.h"

#include "sched/sched.h"

static sched_t *sched;

static void create(const sched_node_t *nodes, size_t count, int64_t items)
{
    sched = sched_create(nodes, count);
    sched_begin(sched, (sched_range_t){0, items}, false);
}

static int destroy(void **state)
{
    assert_false(sched_failed(sched));
    sched_destroy(sched);
    return 0;
}

// The next lease, which must be for this node.
static sched_range_t lease_of(size_t node, double now_s)
{
    size_t index;
    sched_range_t lease;
    assert_true(sched_next_lease(sched, now_s, &index, &lease));
    assert_int_equal(index, node);
    return lease;
}

static bool has_lease(double now_s)
{
    return sched_next_lease(sched, now_s, &(size_t){0}, &(sched_range_t){0});
}

static bool commit(size_t node, sched_range_t items, double busy_s, double now_s)
{
    sched_ranges_t done = {.each = &items, .count = 1, .items = items.hi - items.lo};
    return sched_commit(sched, node, &done, busy_s, now_s);
}

static void a_lone_item_goes_to_the_fastest_node(void **state)
{
    create((sched_node_t[]){{1, 0.1}, {1, 0.4}, {1, 0.2}}, 3, 1);
    lease_of(1, 0);
    assert_false(has_lease(0));
}

static void a_slow_node_waits_for_a_fast_one_but_not_for_a_stuck_one(void **state)
{
    create((sched_node_t[]){{1, 1}, {1, 4}}, 2, 2);
    lease_of(1, 0);
    double now_s = 0;
    while (!has_lease(now_s)) {
        assert_true(sched_wake_s(sched) > now_s && sched_wake_s(sched) < 1);
        now_s = sched_wake_s(sched);
    }
    assert_true(now_s > 0);
}

static void every_slot_starts_with_an_item_and_none_is_fetched_ahead_unmeasured(void **state)
{
    create((sched_node_t[]){{8, NAN}, {8, 1}}, 2, 1000);
    assert_int_equal(lease_of(0, 0).hi, 8);
    assert_int_equal(lease_of(1, 0).hi, 16);
    assert_false(has_lease(0));
    sched_ask(sched, 0, 0);
    assert_false(has_lease(0));
}

static void items_handed_back_are_leased_again_and_none_counts_twice(void **state)
{
    create((sched_node_t[]){{1, 1}, {1, 1}}, 2, 2);
    sched_range_t first = lease_of(0, 0), second = lease_of(1, 0);
    assert_false(has_lease(0));
    assert_true(commit(1, second, 1, 1));
    assert_false(commit(1, second, 1, 1));
    assert_false(commit(1, first, 1, 1));
    sched_take_back(sched, 0, first);
    sched_take_back(sched, 0, first);
    assert_false(commit(0, first, 1, 1));
    sched_ask(sched, 1, 1);
    assert_true(commit(1, lease_of(1, 1), 1, 2));
    assert_int_equal(sched_undone(sched), 0);
}

static void a_lost_node_s_items_go_to_another_and_it_gets_no_more(void **state)
{
    create((sched_node_t[]){{1, 1}, {1, 4}}, 2, 1);
    sched_range_t lost = lease_of(1, 0);
    assert_false(has_lease(0));
    sched_set_slots(sched, 1, 0);
    sched_ask(sched, 1, 1);
    assert_int_equal(lease_of(0, 0).lo, lost.lo);
    assert_false(commit(1, lost, 1, 1));
}

static void a_commit_with_an_impossible_time_counts_nothing(void **state)
{
    create((sched_node_t[]){{3, 1}}, 1, 3);
    lease_of(0, 0);
    assert_false(commit(0, (sched_range_t){0, 1}, NAN, 1));
    assert_false(commit(0, (sched_range_t){1, 2}, -1, 1));
    assert_true(commit(0, (sched_range_t){2, 3}, 0, 1));
    assert_int_equal(sched_undone(sched), 2);
}

static void an_empty_or_backward_range_is_done_at_once(void **state)
{
    create((sched_node_t[]){{1, 1}}, 1, -3);
    assert_int_equal(sched_undone(sched), 0);
    assert_false(has_lease(0));
}

#define TEST(name) cmocka_unit_test_teardown(name, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_lone_item_goes_to_the_fastest_node),
        TEST(a_slow_node_waits_for_a_fast_one_but_not_for_a_stuck_one),
        TEST(every_slot_starts_with_an_item_and_none_is_fetched_ahead_unmeasured),
        TEST(items_handed_back_are_leased_again_and_none_counts_twice),
        TEST(a_lost_node_s_items_go_to_another_and_it_gets_no_more),
        TEST(a_commit_with_an_impossible_time_counts_nothing),
        TEST(an_empty_or_backward_range_is_done_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
