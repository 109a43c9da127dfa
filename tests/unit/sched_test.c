// SPDX-License-Identifier: GPL-2.0-or-later
// Single decisions of the scheduler. tests/sim has whole loops.
#include "unit.h"

#include <stdlib.h>

#include "sched/queue.h"
#include "sched/sched.h"

static sched_t *sched;

static void create(const sched_node_t *nodes, size_t count, int64_t items)
{
    sched = sched_create(nodes, count);
    sched_begin(sched, (sched_range_t){0, items});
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
    sched_lease_t lease;
    assert_true(sched_next_lease(sched, now_s, &lease));
    assert_int_equal(lease.node, node);
    return lease.items;
}

static bool has_lease(double now_s)
{
    return sched_next_lease(sched, now_s, &(sched_lease_t){0});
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
        assert_true(sched_wake_s(sched) > now_s && sched_wake_s(sched) < 10);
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

// Runs a lease on the only node, and returns its size.
static double run_lease(double item_s, double *now_s)
{
    sched_range_t lease = lease_of(0, *now_s);
    double items = lease.hi - lease.lo;
    *now_s += items * item_s;
    assert_true(commit(0, lease, items * item_s, *now_s));
    sched_ask(sched, 0, 1);
    return items;
}

static void leases_follow_a_halved_speed_within_two_leases(void **state)
{
    create((sched_node_t[]){{1, 1}}, 1, INT64_MAX);
    double now_s = 0, items = 0;
    while (now_s < 100)
        items = run_lease(1e-4, &now_s);
    assert_near(items * 1e-4, sched_lease_s(1), 0.01);
    for (int i = 0; i < 3; i++)
        items = run_lease(2e-4, &now_s);
    assert_near(items * 2e-4, sched_lease_s(1), 0.04);
}

static void measured_rates_replace_the_benchmark_in_the_next_loop(void **state)
{
    create((sched_node_t[]){{1, 2}, {1, 1}}, 2, 1000);
    for (int round = 0; round < 5; round++) {
        for (sched_lease_t lease; sched_next_lease(sched, round, &lease);) {
            double busy_s = (lease.items.hi - lease.items.lo) * (lease.node == 0 ? 0.04 : 0.02);
            assert_true(commit(lease.node, lease.items, busy_s, round));
        }
        sched_ask(sched, 0, 1);
        sched_ask(sched, 1, 1);
    }
    sched_begin(sched, (sched_range_t){0, 1});
    lease_of(1, 5);
}

static void say_alive(size_t node, double now_s)
{
    assert_true(sched_commit(sched, node, &(sched_ranges_t){0}, 0, now_s));
}

static void a_node_that_has_handed_items_back_gets_none_ahead(void **state)
{
    create((sched_node_t[]){{1, 1}}, 1, 1000);
    assert_true(commit(0, lease_of(0, 0), 0.01, 0.01));
    sched_ask(sched, 0, 0);
    sched_range_t lease = lease_of(0, 0.01);
    sched_take_back(sched, 0, (sched_range_t){lease.lo + 1, lease.hi});
    sched_ask(sched, 0, 0);
    assert_false(has_lease(0.02));
}

static void a_silent_node_s_item_is_copied_if_allowed_and_at_most_twice(void **state)
{
    create((sched_node_t[]){{1, 1}, {1, 1}, {1, 1}, {1, 1}}, 4, 1);
    sched_range_t item = lease_of(0, 0);
    assert_false(has_lease(10));
    assert_true(isinf(sched_wake_s(sched)));
    sched_allow_copies(sched, SCHED_COPY_SILENT);
    say_alive(0, 10);
    assert_false(has_lease(10.5));
    assert_true(sched_wake_s(sched) < 11);
    lease_of(1, 12);
    assert_false(has_lease(12));
    lease_of(2, 14);
    assert_false(has_lease(100));
    assert_true(commit(1, item, 1, 101));
    assert_false(commit(0, item, 1, 101));
    assert_false(commit(2, item, 1, 101));
    assert_int_equal(sched_undone(sched), 0);
}

static void a_refused_commit_frees_its_other_items_and_leaves_the_rest_of_the_lease(void **state)
{
    create((sched_node_t[]){{3, 1}, {1, 1}}, 2, 3);
    sched_allow_copies(sched, SCHED_COPY_SILENT);
    lease_of(0, 0);
    assert_true(commit(1, lease_of(1, 2), 1, 3));
    assert_false(commit(0, (sched_range_t){0, 2}, 6, 3));
    assert_true(commit(0, (sched_range_t){2, 3}, 3, 3));
    sched_ask(sched, 1, 1);
    assert_true(commit(1, lease_of(1, 3), 1, 4));
    assert_int_equal(sched_undone(sched), 0);
}

static void a_lost_node_s_item_stays_with_its_copy_until_that_is_lost_too(void **state)
{
    create((sched_node_t[]){{1, 1}, {1, 1}, {1, 1}}, 3, 1);
    sched_allow_copies(sched, SCHED_COPY_SILENT);
    lease_of(0, 0);
    lease_of(1, 2);
    sched_set_slots(sched, 0, 0);
    assert_false(has_lease(2));
    sched_set_slots(sched, 1, 0);
    assert_true(commit(2, lease_of(2, 2), 1, 3));
}

// Leaves the one item that is not done on node 1, as of 10 s. Node 0 has then done its own, in 1 s of
// work, and is idle.
static void leave_one_item_at_speed(double speed)
{
    create((sched_node_t[]){{1, 1}, {1, speed}}, 2, 2);
    sched_allow_copies(sched, SCHED_COPY_SLOW);
    sched_range_t first = lease_of(0, 0);
    say_alive(0, 10);
    lease_of(1, 10);
    assert_true(commit(0, first, 1, 10));
    sched_ask(sched, 0, 1);
}

static void a_running_item_is_copied_at_once_to_a_node_that_would_win(void **state)
{
    leave_one_item_at_speed(0.25);
    assert_int_equal(lease_of(0, 10).lo, 1);
}

static void an_equal_node_copies_a_running_item_only_once_it_is_overdue(void **state)
{
    leave_one_item_at_speed(1);
    say_alive(1, 12.5);
    assert_false(has_lease(12.5));
    say_alive(1, 15);
    assert_int_equal(lease_of(0, 15).lo, 1);
}

static void the_queue_gives_its_highest_key_after_any_changes(void **state)
{
    sched_queue_t queue;
    double keys[20] = {0};
    assert_true(sched_queue_init(&queue, 20));
    srand48(1);
    for (int i = 0; i < 10000; i++) {
        size_t node = lrand48() % 20, best = 0, count = 0;
        if ((keys[node] = lrand48() % 2 * (1 + lrand48() % 9)))
            sched_queue_put(&queue, node, keys[node]);
        else
            sched_queue_drop(&queue, node);
        for (node = 0; node < 20; node++) {
            best = keys[node] > keys[best] ? node : best;
            count += keys[node] > 0;
        }
        assert_int_equal(queue.count, count);
        assert_true(count == 0 || queue.each[0].node == best);
    }
    sched_queue_free(&queue);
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
        TEST(leases_follow_a_halved_speed_within_two_leases),
        TEST(measured_rates_replace_the_benchmark_in_the_next_loop),
        TEST(a_node_that_has_handed_items_back_gets_none_ahead),
        TEST(a_silent_node_s_item_is_copied_if_allowed_and_at_most_twice),
        TEST(a_refused_commit_frees_its_other_items_and_leaves_the_rest_of_the_lease),
        TEST(a_lost_node_s_item_stays_with_its_copy_until_that_is_lost_too),
        TEST(a_running_item_is_copied_at_once_to_a_node_that_would_win),
        TEST(an_equal_node_copies_a_running_item_only_once_it_is_overdue),
        cmocka_unit_test(the_queue_gives_its_highest_key_after_any_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
