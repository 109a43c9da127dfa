// SPDX-License-Identifier: GPL-2.0-or-later
// How many of a range of nodes a job takes, and how many tasks each gets.
#include "place_fixture.h"

#include <stdlib.h>

#include "place/rank.h"
#include "place/tasks.h"

static void ask(place_policy_t policy, uint32_t least)
{
    place.job.request.policy = policy;
    place.job.has_flags = true;
    place.job.max_nodes = place.job.nodes;
    min_nodes = place.job.min_nodes = place.job.cpus = least;
}

static void fix_tasks(uint32_t tasks)
{
    place.job.is_fixed = true;
    place.job.cpus = tasks;
}

static void even_leaves_out_a_node_that_costs_more_than_it_brings(void **state)
{
    LAY_OUT(3, 0.25, 1, 1);
    ask(PLACE_EVEN, 2);
    assert_string_equal(choose(), "n[2-3]");
    wire_placement_t placement;
    place_explain(&place, true, &placement);
    assert_string_equal(placement.note, "it could have had 3 nodes, but should finish sooner on 2");
    assert_string_equal(placement.groups[1].nodes, "n1");
    assert_string_equal(placement.groups[1].reason, "speed 25%, and the job is faster without it");

    LAY_OUT(3, 0.7, 1, 1);
    ask(PLACE_EVEN, 2);
    assert_string_equal(choose(), "n[1-3]");
    assert_int_equal(trials, 1);
    assert_int_equal(place.could_have, 0);
}

static void fewer_nodes_may_be_other_ones(void **state)
{
    LAY_OUT(3, 0.2, 0.2, 0.2, 1, 1);
    ask(PLACE_EVEN, 1);
    assert_string_equal(choose(), "n[4-5]");
}

static void fixed_tasks_go_to_the_fastest_nodes_that_hold_them(void **state)
{
    const char *expected[] = {[4] = "n[3-4]", [5] = "n[2-4]", [6] = "n[2-4]", [7] = "n[1-4]"};
    for (uint32_t tasks = 4; tasks <= 7; tasks++) {
        for (place_policy_t policy = PLACE_FAST; policy <= PLACE_EVEN; policy++) {
            LAY_OUT(4, 0.6, 0.8, 1, 1);
            ask(policy, 1);
            fix_tasks(tasks);
            assert_string_equal(choose(), expected[tasks]);
        }
    }
}

static void fixed_tasks_do_not_crowd_a_loaded_node(void **state)
{
    LAY_OUT(2, 0.8, 1);
    ask(PLACE_EVEN, 1);
    fix_tasks(2);
    nodes[1].load = 1;
    assert_string_equal(choose(), "n[1-2]");
}

static void other_jobs_get_all_the_nodes_that_they_can(void **state)
{
    for (int kind = 0; kind < 4; kind++) {
        LAY_OUT(3, 0.25, 1, 1);
        ask(kind == 0 ? PLACE_FAST : kind == 1 ? PLACE_THRIFTY : PLACE_EVEN, 2);
        place.job.has_flags = kind != 2;
        place.job.spread = kind == 3;
        assert_string_equal(choose(), "n[1-3]");
    }
}

static void weights_and_names_come_first(void **state)
{
    LAY_OUT(3, 0.25, 1, 1);
    ask(PLACE_EVEN, 2);
    nodes[1].tier = nodes[2].tier = 1;
    assert_string_equal(choose(), "n[1-3]");

    LAY_OUT(3, 0.25, 1, 1);
    ask(PLACE_EVEN, 2);
    nodes[0].tier = 1;
    assert_string_equal(choose(), "n[2-3]");

    LAY_OUT(3, 0.25, 1, 1);
    ask(PLACE_EVEN, 2);
    nodes[0].required = true;
    assert_string_equal(choose(), "n[1-3]");
}

static bool is_power_of_two(const void *sizes, uint32_t count)
{
    return __builtin_popcount(count) == 1;
}

// Five fast nodes would beat eight at 60%, but four do not.
static void only_listed_sizes_count(void **state)
{
    for (int is_slower = 0; is_slower < 2; is_slower++) {
        float slow = is_slower ? 0.4 : 0.6;
        LAY_OUT(8, 1, 1, 1, 1, 1, slow, slow, slow);
        ask(PLACE_EVEN, 2);
        place.job.allows = is_power_of_two;
        assert_string_equal(choose(), is_slower ? "n[1-4]" : "n[1-8]");
    }
}

static void a_size_is_found_that_keeps_to_as_few_switches(void **state)
{
    LAY_OUT(4, 1, 1, 0.1, 0.1, 1, 1, 1, 0.1);
    ask(PLACE_EVEN, 2);
    place.leaves = 2;
    place.pods = 1;
    for (size_t i = 0; i < place.count; i++)
        nodes[i].leaf = i / 4;
    assert_string_equal(choose(), "n[5-7]");
}

static void a_size_that_the_allocator_refuses_costs_the_job_nothing(void **state)
{
    LAY_OUT(3, 0.25, 0.25, 1, 1);
    ask(PLACE_EVEN, 2);
    unfit[3] = true;
    assert_string_equal(choose(), "n[1-3]");
    assert_int_equal(place.could_have, 0);
}

static place_verdict_t smaller_size_verdict;

static place_verdict_t plan(void *context, place_trial_t trial)
{
    if (allocate(context, trial) == PLACE_FAILS)
        return PLACE_FAILS;
    place_verdict_t verdict = place.size ? smaller_size_verdict : PLACE_OTHERWISE;
    place.starts_at = verdict == PLACE_STARTS ? 0 : 100;
    return verdict;
}

static void no_size_is_planned_for_now_if_the_job_would_not_start(void **state)
{
    for (int is_now = 0; is_now < 2; is_now++) {
        LAY_OUT(3, 0.25, 1, 1);
        ask(PLACE_EVEN, 2);
        place.job.plans_ahead = true;
        place.try = plan;
        smaller_size_verdict = is_now ? PLACE_STARTS : PLACE_OTHERWISE;
        assert_string_equal(choose(), is_now ? "n[1-3]" : "n[2-3]");
        assert_int_equal(place.starts_at, 100);
    }
}

static void talk_can_make_one_switch_better_than_two(void **state)
{
    const net_link_t quick = {1e9, 0}, slow = {1e8, 0};
    place_uplink_t switches[] = {{0, 1, quick}, {0, 1, quick}, {1, 1, slow}, {1, 1, slow}}, ports[4];
    place_network_t network = {switches, ports, 4, false};
    for (int talks = 0; talks < 2; talks++) {
        LAY_OUT(4, 1, 1, 1, 1);
        ask(PLACE_FAST, 2);
        place.leaves = 2;
        place.pods = 1;
        place.network = &network;
        for (size_t i = 0; i < place.count; i++) {
            nodes[i].leaf = i / 3;
            ports[i] = (place_uplink_t){2 + i / 3, 1, quick};
        }
        assert_null(place_request_set(&place.job.request, "dwm-comm", talks ? "50" : "1"));
        assert_string_equal(choose(), talks ? "n[1-3]" : "n[1-4]");
        assert_int_equal(place.could_have, talks ? 4 : 0);
    }
    assert_near(place.forecast.compute + place.forecast.communicate, 1, 1e-6);
    assert_int_equal(place.runner_up.nodes, 4);
    assert_near(place.runner_up.compute, 0.5 * 3 / 4, 1e-6);
}

static double pace_of(unsigned set)
{
    double slowest = INFINITY;
    for (size_t i = 0; i < place.count; i++)
        if (set >> i & 1)
            slowest = fmin(slowest, nodes[i].speed);
    return slowest * __builtin_popcount(set);
}

static void random_ranges_get_the_best_of_all_sets(void **state)
{
    srandom(1);
    for (int round = 0; round < 2000; round++) {
        float speeds[8];
        for (size_t i = 0; i < 8; i++)
            speeds[i] = powf(0.8F, random() % 10);
        uint32_t least = 1 + random() % 4, most = least + random() % 7;
        lay_out(most, 8, speeds);
        ask(PLACE_EVEN, least);
        choose();
        unsigned chosen = 0;
        for (size_t i = 0; i < 8; i++)
            chosen |= nodes[i].chosen << i;
        assert_in_range(__builtin_popcount(chosen), least, most);
        for (unsigned set = 1; set < 256; set++)
            if (__builtin_popcount(set) >= (int)least && __builtin_popcount(set) <= (int)most)
                assert_true(pace_of(set) <= 1.011 * pace_of(chosen));
    }
}

// Three nodes of four CPUs start with these tasks, given as digits, and end with those returned.
static int share(int tasks)
{
    place_share_t shares[3];
    for (size_t i = 3; i-- > 0; tasks /= 10) {
        nodes[i].room_cpus = nodes[i].load_cpus = 4;
        shares[i] =
            (place_share_t){&nodes[i], .room_cpus = 4, .task_cpus = 1, .least_tasks = 1, .tasks = tasks % 10};
    }
    choose();
    place_share_tasks(&place, shares, 3);
    return 100 * shares[0].tasks + 10 * shares[1].tasks + shares[2].tasks;
}

static void the_fastest_nodes_get_the_most_tasks(void **state)
{
    LAY_OUT(3, 0.25, 1, 0.5);
    assert_int_equal(share(431), 143);
    assert_int_equal(share(211), 121);
    assert_int_equal(share(444), 444);
    LAY_OUT(3, 0.95, 1, 0.97);
    assert_int_equal(share(431), 431);
}

static void tasks_move_neither_to_a_later_tier_nor_into_local_load(void **state)
{
    LAY_OUT(3, 0.25, 1, 0.5);
    nodes[1].tier = 1;
    assert_int_equal(share(411), 114);
    LAY_OUT(3, 0.25, 1, 0.5);
    nodes[1].load = 2;
    assert_int_equal(share(411), 123);
}

// With a third task the first node keeps 95% of its speed.
static void tasks_do_not_take_a_node_under_the_floor(void **state)
{
    LAY_OUT(3, 1, 1, 1);
    place.job.floor = 0.97;
    nodes[0].load = 1.2F;
    nodes[0].load_cpus = 4;
    place_appraise(&place);
    assert_near(place_usable_with(&place, &nodes[0], 2), 1, 1e-6);
    assert_near(place_usable_with(&place, &nodes[0], 3), 0, 0);
    place.job.floor = 0.9;
    assert_near(place_usable_with(&place, &nodes[0], 3), 4 / 4.2, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(even_leaves_out_a_node_that_costs_more_than_it_brings),
        cmocka_unit_test(fewer_nodes_may_be_other_ones),
        cmocka_unit_test(fixed_tasks_go_to_the_fastest_nodes_that_hold_them),
        cmocka_unit_test(fixed_tasks_do_not_crowd_a_loaded_node),
        cmocka_unit_test(other_jobs_get_all_the_nodes_that_they_can),
        cmocka_unit_test(weights_and_names_come_first),
        cmocka_unit_test(only_listed_sizes_count),
        cmocka_unit_test(a_size_is_found_that_keeps_to_as_few_switches),
        cmocka_unit_test(a_size_that_the_allocator_refuses_costs_the_job_nothing),
        cmocka_unit_test(no_size_is_planned_for_now_if_the_job_would_not_start),
        cmocka_unit_test(talk_can_make_one_switch_better_than_two),
        cmocka_unit_test(random_ranges_get_the_best_of_all_sets),
        cmocka_unit_test(the_fastest_nodes_get_the_most_tasks),
        cmocka_unit_test(tasks_move_neither_to_a_later_tier_nor_into_local_load),
        cmocka_unit_test(tasks_do_not_take_a_node_under_the_floor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
