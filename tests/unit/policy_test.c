// SPDX-License-Identifier: GPL-2.0-or-later
#include "place_fixture.h"

static void add_switches(uint16_t nodes_per_leaf, uint16_t leaves_per_pod)
{
    for (size_t i = 0; i < place.count; i++) {
        nodes[i].leaf = i / nodes_per_leaf;
        nodes[i].pod = nodes[i].leaf / leaves_per_pod;
        place.leaves = nodes[i].leaf + 1;
        place.pods = nodes[i].pod + 1;
    }
}

static void switches_whose_fast_nodes_do_not_fit_are_no_better_than_stocks(void **state)
{
    for (int is_even = 0; is_even < 2; is_even++) {
        LAY_OUT(2, 1, 1, 1, 4, 4, 0.25);
        place.job.request.policy = is_even ? PLACE_EVEN : PLACE_FAST;
        add_switches(3, 2);
        unfit[4] = true;
        assert_string_equal(choose(), "n[1-2]");
        nodes[5].speed = 2;
        assert_string_equal(choose(), "n[4,6]");

        LAY_OUT(3, 1, 1, 1, 1, 4, 4, 4, 0.25);
        place.job.request.policy = is_even ? PLACE_EVEN : PLACE_FAST;
        add_switches(2, 2);
        unfit[5] = true;
        assert_string_equal(choose(), "n[1-3]");
    }
}

static void even_wastes_no_node_faster_than_its_slowest(void **state)
{
    LAY_OUT(4, 4, 1, 1, 4, 1, 1);
    place.job.request.policy = PLACE_EVEN;
    assert_string_equal(choose(), "n[2-3,5-6]");
    LAY_OUT(3, 4, 2, 1, 8, 2, 1);
    place.job.request.policy = PLACE_EVEN;
    assert_string_equal(choose(), "n[1-2,5]");
}

static void even_goes_no_faster_than_a_required_node(void **state)
{
    LAY_OUT(2, 4, 4, 1, 2, 0.5);
    place.job.request.policy = PLACE_EVEN;
    nodes[2].required = true;
    assert_string_equal(choose(), "n[3-4]");
}

static void thrifty_takes_the_slowest_that_meet_the_floor(void **state)
{
    for (int floored = 0; floored < 2; floored++) {
        LAY_OUT(1, 4, 2, 1);
        place.job.request.policy = PLACE_THRIFTY;
        place.job.floor = 0.5 * floored;
        assert_string_equal(choose(), floored ? "n2" : "n3");
    }
}

static void a_run_time_leaves_room_for_a_benchmarks_error(void **state)
{
    const struct {
        bool is_measured;
        double floor;
        const char *wanted;
    } cases[] = {{false, 0.5, "n1"}, {true, 0.5, "n2"}, {true, 0.95, "n3"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        LAY_OUT(1, 5.2, 7, 9.6, 10);
        place.job.request.policy = PLACE_THRIFTY;
        place.job.floor = place.job.runtime_floor = cases[i].floor;
        for (size_t node = 0; node < place.count; node++)
            nodes[node].is_measured = cases[i].is_measured;
        assert_string_equal(choose(), cases[i].wanted);
    }
}

static void no_trial_goes_under_the_floor(void **state)
{
    LAY_OUT(2, 4, 4, 1, NAN);
    place.job.floor = 0.8;
    nodes[1].load = 2;
    assert_string_equal(choose(), "");
    place_list_possible(&place);
    assert_true(nodes[0].listed && nodes[1].listed && !nodes[2].listed && nodes[3].listed);
}

static void a_silent_node_meets_a_floor_by_its_last_benchmark(void **state)
{
    LAY_OUT(1, 1, 4);
    place.job.floor = 0.8;
    nodes[1].speed = nodes[1].load = NAN;
    assert_string_equal(choose(), "n2");
}

static void a_floor_holds_when_all_nodes_are_silent(void **state)
{
    LAY_OUT(1, 1, 4);
    place.job.floor = 0.8;
    nodes[0].speed = nodes[1].speed = NAN;
    assert_string_equal(choose(), "n2");
}

static void only_a_job_with_a_floor_waits_while_no_node_has_a_speed(void **state)
{
    LAY_OUT(1, NAN, NAN);
    assert_string_equal(choose(), "n1");
    place.job.floor = 0.8;
    assert_string_equal(choose(), "");
    assert_int_equal(place_outlook(&place), PLACE_UNMEASURED);
    assert_true(place_waits_on_reports(&place));
}

static void a_floor_waits_until_the_fastest_node_is_known(void **state)
{
    const struct {
        size_t count;
        place_due_t due;
        bool may_rise;
        const char *wanted;
    } cases[] = {{4, PLACE_DUE_SOON, true, ""},      {11, PLACE_DUE_SOON, true, ""},
                 {4, PLACE_DUE_ONCE_IDLE, true, ""}, {11, PLACE_DUE_ONCE_IDLE, true, "n2"},
                 {4, PLACE_NOT_DUE, true, "n2"},     {4, PLACE_DUE_SOON, false, "n2"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        lay_out(1, cases[i].count, (float[]){NAN, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1});
        place.job.floor = 0.9;
        place.reference_may_rise = cases[i].may_rise;
        nodes[0].due = cases[i].due;
        assert_string_equal(choose(), cases[i].wanted);
    }
}

static void a_floor_is_out_of_reach_only_if_no_benchmark_to_come_could_meet_it(void **state)
{
    const struct {
        size_t nodes;
        double floor;
        place_outlook_t wanted;
    } cases[] = {{1, 0.9, PLACE_WITHIN_REACH},
                 {2, 0.9, PLACE_UNMEASURED},
                 {3, 0.9, PLACE_OUT_OF_REACH},
                 {4, 0.9, PLACE_WITHIN_REACH},
                 {1, 1.1, PLACE_OUT_OF_REACH}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        LAY_OUT(cases[i].nodes, 1, 4, NAN);
        place.job.floor = cases[i].floor;
        place.reference_may_rise = true;
        nodes[1].room_cpus = 0;
        place_appraise(&place);
        assert_int_equal(place_outlook(&place), cases[i].wanted);
    }
}

static void a_job_keeps_to_the_best_switch_that_holds_it(void **state)
{
    LAY_OUT(2, 1, 1, 1, 8, 1, 1, 8, 1, 1, 4, 1, 4);
    add_switches(3, 4);
    assert_string_equal(choose(), "n[10,12]");
    assert_int_equal(trials, 1);
}

static void a_larger_job_spans_no_more_switches_than_under_stock(void **state)
{
    LAY_OUT(4, 1, 1, 8, 1, 4, 4, 8, 1, 2, 2, 1, 1);
    add_switches(2, 6);
    assert_string_equal(choose(), "n[5-6,9-10]");
    LAY_OUT(4, 1, 1, 8, 8, 8, 8, 1, 1, 2, 2, 2, 2);
    add_switches(2, 2);
    assert_string_equal(choose(), "n[9-12]");
}

static void a_switch_is_not_chosen_over_the_admins_order(void **state)
{
    LAY_OUT(2, 1, 1, 4, 4);
    add_switches(2, 2);
    nodes[1].tier = nodes[2].tier = nodes[3].tier = 1;
    assert_string_equal(choose(), "n[1-2]");
}

static void in_an_unknown_topology_only_single_nodes_are_steered(void **state)
{
    for (int wanted = 1; wanted <= 2; wanted++) {
        LAY_OUT(wanted, 1, 1, 4);
        place.shape_unknown = true;
        place.job.one_node = wanted == 1;
        assert_string_equal(choose(), wanted == 1 ? "n3" : "n[1-2]");
    }
}

static void a_contiguous_job_gets_the_best_row(void **state)
{
    LAY_OUT(3, 1, 1, 2, 4, 0.5, 8);
    place.job.contiguous = true;
    assert_string_equal(choose(), "n[2-4]");
}

static void a_job_wakes_no_more_nodes_than_under_stock(void **state)
{
    LAY_OUT(1, 1, 4, 4, 2);
    place.job.cpus = nodes[0].room_cpus = nodes[3].room_cpus = 4;
    nodes[3].offered = false;
    for (size_t i = 0; i < place.count; i++)
        nodes[i].asleep = true;
    assert_string_equal(choose(), "n1");
    nodes[3].offered = true;
    nodes[2].offered = false;
    nodes[1].speed = 0.5;
    trials = 0;
    assert_string_equal(choose(), "n4");
    assert_int_equal(trials, 1);
}

static void a_wrong_hint_does_not_trade_a_tier_for_a_switch(void **state)
{
    LAY_OUT(2, 2, 2, 4, 1);
    add_switches(3, 2);
    nodes[2].tier = 1;
    unfit[1] = true;
    assert_string_equal(choose(), "n[1,4]");
}

static void a_job_that_needs_a_later_tier_than_hinted_is_still_steered(void **state)
{
    LAY_OUT(1, 1, 1, 4);
    nodes[1].tier = nodes[2].tier = 1;
    unfit[0] = true;
    assert_string_equal(choose(), "n3");
}

static void a_wait_is_laid_to_the_floor_if_no_one_node_above_it_holds_the_job(void **state)
{
    char text[256];
    LAY_OUT(1, 1, 4, 2);
    nodes[1].room_cpus = nodes[2].room_cpus = 1;
    place.job = (place_job_t){.nodes = 1, .cpus = 2, .floor = 0.5, .one_node = true};
    place_appraise(&place);
    place_explain_wait(&place, text, sizeof text);
    assert_string_equal(text, "it needs 2 CPUs on one node, and those with room are under its floor");
    nodes[0].room_cpus = 1;
    place_appraise(&place);
    assert_false(place_explain_wait(&place, text, sizeof text));
}

static void a_waiting_job_is_not_said_to_have_got_slurms_choice(void **state)
{
    wire_placement_t placement;
    LAY_OUT(1, 1, 4);
    place_appraise(&place);
    place_explain(&place, true, &placement);
    assert_string_equal(placement.note, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(switches_whose_fast_nodes_do_not_fit_are_no_better_than_stocks),
        cmocka_unit_test(even_wastes_no_node_faster_than_its_slowest),
        cmocka_unit_test(even_goes_no_faster_than_a_required_node),
        cmocka_unit_test(thrifty_takes_the_slowest_that_meet_the_floor),
        cmocka_unit_test(a_run_time_leaves_room_for_a_benchmarks_error),
        cmocka_unit_test(no_trial_goes_under_the_floor),
        cmocka_unit_test(a_silent_node_meets_a_floor_by_its_last_benchmark),
        cmocka_unit_test(a_floor_holds_when_all_nodes_are_silent),
        cmocka_unit_test(only_a_job_with_a_floor_waits_while_no_node_has_a_speed),
        cmocka_unit_test(a_floor_waits_until_the_fastest_node_is_known),
        cmocka_unit_test(a_floor_is_out_of_reach_only_if_no_benchmark_to_come_could_meet_it),

        cmocka_unit_test(a_job_keeps_to_the_best_switch_that_holds_it),
        cmocka_unit_test(a_larger_job_spans_no_more_switches_than_under_stock),
        cmocka_unit_test(a_switch_is_not_chosen_over_the_admins_order),
        cmocka_unit_test(in_an_unknown_topology_only_single_nodes_are_steered),
        cmocka_unit_test(a_contiguous_job_gets_the_best_row),
        cmocka_unit_test(a_job_wakes_no_more_nodes_than_under_stock),
        cmocka_unit_test(a_wrong_hint_does_not_trade_a_tier_for_a_switch),
        cmocka_unit_test(a_job_that_needs_a_later_tier_than_hinted_is_still_steered),
        cmocka_unit_test(a_wait_is_laid_to_the_floor_if_no_one_node_above_it_holds_the_job),
        cmocka_unit_test(a_waiting_job_is_not_said_to_have_got_slurms_choice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
