// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include <stdlib.h>

#include "sched/sched.h"

enum {
    NODES = 4,
    MAX_ITEMS = 1000,
};

static const double SPEEDS[NODES] = {0.1, 0.1, 0.2, 0.4};

typedef struct {
    sched_range_t lease;
    double done_s;
} worker_t;

// Runs equal items on nodes of SPEEDS, which the scheduler believes to be `stated`. Returns time / ideal.
static double simulate(int64_t items, double cost_s, const double stated[NODES], int counts[NODES])
{
    sched_node_t nodes[NODES];
    for (int i = 0; i < NODES; i++)
        nodes[i] = (sched_node_t){1, stated[i]};
    sched_t *sched = sched_create((sched_range_t){0, items}, nodes, NODES);
    worker_t workers[NODES] = {0};
    int runs[MAX_ITEMS] = {0};
    double now_s = 0;
    for (int tick = 0; sched_undone(sched) > 0; tick++) {
        now_s = tick * 0.001;
        assert_true(now_s < 100);
        for (int i = 0; i < NODES; i++) {
            worker_t *worker = &workers[i];
            int size = worker->lease.hi - worker->lease.lo;
            if (now_s < worker->done_s)
                continue;
            assert_true(sched_commit(sched, i, size, size * cost_s / SPEEDS[i], now_s));
            counts[i] += size;
            worker->lease = (sched_range_t){0};
            if (!sched_lease(sched, i, 1, now_s, &worker->lease))
                continue;
            worker->done_s = now_s + (worker->lease.hi - worker->lease.lo) * cost_s / SPEEDS[i];
            for (int64_t item = worker->lease.lo; item < worker->lease.hi; item++)
                runs[item]++;
        }
    }
    for (int64_t item = 0; item < MAX_ITEMS; item++)
        assert_int_equal(runs[item], item < items);
    sched_destroy(sched);
    return now_s / (items * cost_s / 0.8);
}

static void unequal_nodes_finish_together(void **state)
{
    int counts[NODES] = {0};
    assert_near(simulate(400, 0.012, SPEEDS, counts), 1, 0.02);
    assert_near(counts[3], 200, 4);
}

static void measurement_corrects_missing_and_wrong_speeds(void **state)
{
    int counts[NODES] = {0};
    assert_near(simulate(400, 0.012, (double[]){NAN, 1, 1, 1}, counts), 1, 0.03);
    assert_near(simulate(400, 0.012, (double[]){0.4, 0.2, 0.1, 0.1}, counts), 1, 0.03);
}

static void a_lone_item_goes_to_the_fastest_node(void **state)
{
    int counts[NODES] = {0};
    simulate(1, 0.2, SPEEDS, counts);
    assert_int_equal(counts[3], 1);
}

static void the_last_items_stay_off_slow_nodes(void **state)
{
    // Plain pulling gives the tenth item to a slow node, and takes 1.6 times the ideal.
    int counts[NODES] = {0};
    assert_true(simulate(10, 0.2, SPEEDS, counts) < 1.25);
}

static void a_slow_node_does_not_wait_for_a_stuck_fast_one(void **state)
{
    sched_t *sched = sched_create((sched_range_t){0, 2}, (sched_node_t[]){{1, 1}, {1, 4}}, 2);
    sched_range_t lease;
    assert_true(sched_lease(sched, 1, 1, 0, &lease));
    assert_false(sched_lease(sched, 0, 1, 0, &lease));
    assert_true(sched_lease(sched, 0, 1, 1, &lease));
    sched_destroy(sched);
}

static void every_slot_starts_with_an_item_and_none_is_fetched_ahead_unmeasured(void **state)
{
    sched_t *sched = sched_create((sched_range_t){0, 16}, (sched_node_t[]){{8, 1}, {8, 1}}, 2);
    sched_range_t lease;
    assert_true(sched_lease(sched, 0, 8, 0, &lease));
    assert_false(sched_lease(sched, 0, 0, 0, &lease));
    assert_true(sched_lease(sched, 1, 8, 0, &lease));
    assert_int_equal(sched_unleased(sched), 0);
    sched_destroy(sched);
}

static void items_handed_back_are_leased_again_and_none_counts_twice(void **state)
{
    sched_t *sched = sched_create((sched_range_t){-5, 5}, (sched_node_t[]){{1, 1}, {1, 1}}, 2);
    sched_range_t first, second;
    assert_true(sched_lease(sched, 0, 1, 0, &first));
    assert_false(sched_commit(sched, 0, 2, 1, 1));
    assert_true(sched_take_back(sched, 0, first));
    assert_false(sched_take_back(sched, 0, first));
    assert_false(sched_commit(sched, 0, 1, 1, 1));
    assert_true(sched_lease(sched, 1, 1, 0, &second));
    assert_int_equal(second.lo, -5);
    assert_int_equal(sched_undone(sched), 10);
    sched_destroy(sched);
}

static void an_empty_or_backward_range_is_done_at_once(void **state)
{
    sched_t *sched = sched_create((sched_range_t){5, 2}, (sched_node_t[]){{1, 1}}, 1);
    assert_int_equal(sched_undone(sched), 0);
    assert_false(sched_lease(sched, 0, 1, 0, &(sched_range_t){0}));
    sched_destroy(sched);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unequal_nodes_finish_together),
        cmocka_unit_test(measurement_corrects_missing_and_wrong_speeds),
        cmocka_unit_test(a_lone_item_goes_to_the_fastest_node),
        cmocka_unit_test(the_last_items_stay_off_slow_nodes),
        cmocka_unit_test(a_slow_node_does_not_wait_for_a_stuck_fast_one),
        cmocka_unit_test(every_slot_starts_with_an_item_and_none_is_fetched_ahead_unmeasured),
        cmocka_unit_test(items_handed_back_are_leased_again_and_none_counts_twice),
        cmocka_unit_test(an_empty_or_backward_range_is_done_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
