// SPDX-License-Identifier: GPL-2.0-or-later
#include "place_fixture.h"

static void the_fastest_nodes_come_from_one_short_trial(void **state)
{
    LAY_OUT(2, 1, 1, 2, 1, 4);
    assert_string_equal(choose(), "n[3,5]");
    assert_int_equal(trials, 1);
    assert_int_equal(first_list, 2);
    assert_int_equal(place.outcome, PLACE_STEERED);
}

static void near_equal_nodes_are_left_to_the_stock_call(void **state)
{
    LAY_OUT(1, 0.96, 1, 1.04);
    assert_string_equal(choose(), "n1");
    assert_int_equal(trials, 1);
    assert_int_equal(stock_trials, 1);
}

static void a_busy_fast_node_does_not_make_equal_ones_differ(void **state)
{
    LAY_OUT(1, 1, 1, 4);
    nodes[2].room_cpus = 0;
    assert_string_equal(choose(), "n1");
    assert_int_equal(place.outcome, PLACE_ALL_ALIKE);
}

static void without_reports_the_stock_call_decides(void **state)
{
    LAY_OUT(1, NAN, NAN);
    nodes[0].load = nodes[1].load = NAN;
    assert_string_equal(choose(), "n1");
    assert_int_equal(place.outcome, PLACE_NO_DATA);
}

static void an_unknown_node_ranks_between_fast_and_slow(void **state)
{
    LAY_OUT(2, 1, NAN, 4);
    assert_string_equal(choose(), "n[2-3]");
    LAY_OUT(1, NAN, 1, 4);
    assert_string_equal(choose(), "n3");
}

static void load_counts_even_where_no_speed_is_known(void **state)
{
    LAY_OUT(1, NAN, NAN);
    nodes[0].load = 5;
    assert_string_equal(choose(), "n2");
}

static void load_counts_against_the_cores_that_the_job_would_use(void **state)
{
    for (uint16_t job_cpus = 1; job_cpus <= 16; job_cpus *= 16) {
        LAY_OUT(1, 1.2, 1);
        nodes[0].load = 12;
        for (int i = 0; i < 2; i++) {
            nodes[i].load_cpus = nodes[i].room_cpus = 16;
            nodes[i].job_cpus = job_cpus;
        }
        assert_string_equal(choose(), job_cpus == 1 ? "n1" : "n2");
    }
}

static void the_admins_order_comes_before_speed(void **state)
{
    LAY_OUT(2, 4, 1, 2, 8, 1);
    nodes[0].tier = nodes[3].tier = 1ULL << 40;
    nodes[1].tier = nodes[2].tier = nodes[4].tier = 7;
    assert_string_equal(choose(), "n[2-3]");
}

static void a_job_of_many_cpus_fills_fast_nodes_first(void **state)
{
    LAY_OUT(1, 1, 2, 1, 4);
    place.job.cpus = 4;
    assert_string_equal(choose(), "n[2,4]");
}

static void a_required_node_is_in_every_trial(void **state)
{
    LAY_OUT(2, 1, 1, 2, 4);
    nodes[0].required = true;
    assert_string_equal(choose(), "n[1,4]");
}

static void a_wrong_hint_costs_a_trial_and_not_the_next_best_node(void **state)
{
    LAY_OUT(1, 1, 2, 4);
    unfit[2] = true;
    assert_string_equal(choose(), "n2");
    assert_int_equal(stock_trials, 0);
}

static void a_job_that_cannot_start_ends_on_the_stock_call(void **state)
{
    LAY_OUT(3, 1, 2, 4);
    unfit[2] = true;
    assert_string_equal(choose(), "");
    assert_int_equal(stock_trials, 1);
    assert_true(nodes[0].listed && nodes[1].listed && nodes[2].listed);
}

static void a_range_gets_as_many_nodes_as_stock_gives(void **state)
{
    LAY_OUT(4, 1, 2, 4, 8);
    min_nodes = place.job.cpus = 1;
    unfit[3] = true;
    assert_string_equal(choose(), "n[1-3]");
}

static const char *explanation(bool name_others)
{
    static char text[WIRE_PLACEMENT_MAX_TEXT];
    wire_placement_t placement;
    place_explain(&place, name_others, &placement);
    size_t length = 0, count = 0;
    for (const wire_placement_group_t *group = placement.groups;
         group < placement.groups + placement.group_count; group++) {
        length +=
            sprintf(text + length, "%c%s: %s\n", group->chosen ? '+' : '-', group->nodes, group->reason);
        count += group->count;
    }
    assert_int_equal(count, name_others ? place.count + place.left_out : placement.chosen_count);
    return text;
}

static void a_node_as_fast_as_the_chosen_one_is_called_so(void **state)
{
    LAY_OUT(1, 1, 3.92F, 4);
    choose();
    assert_string_equal(explanation(true), "+n2: speed 98%\n"
                                           "-n3: speed 100%, about as fast as a chosen node\n"
                                           "-n1: speed 25%\n");
}

static void each_node_is_explained(void **state)
{
    LAY_OUT(1, 1, 1, 2, 4, 4, 4, 4, 4, 4);
    nodes[3].load = 3;
    nodes[3].load_cpus = 1;
    nodes[4].room_cpus = 0;
    nodes[4].busy_cpus = 2;
    nodes[5].offered = false;
    nodes[6].tier = 5;
    unfit[7] = unfit[8] = true;
    choose();
    assert_string_equal(explanation(true), "+n3: speed 50%\n"
                                           "-n4: 3.0 CPUs of local load leave 25%\n"
                                           "-n[8-9]: speed 100%, but the request does not fit\n"
                                           "-n[1-2]: speed 25%\n"
                                           "-n7: ranked lower by Weight= or power state\n"
                                           "-n5: busy\n"
                                           "-n6: not available to this job\n");
    assert_string_equal(explanation(false), "+n3: speed 50%\n");
    place.left_out = 5000;
    assert_contains(explanation(true), "-...: busy, or not available");
}

static void any_mix_of_nodes_fits_the_explanation(void **state)
{
    float speeds[MAX_NODES];
    for (int i = 0; i < MAX_NODES; i++)
        speeds[i] = i % 31 ? powf(1.02F, i * 7 % 300) : NAN;
    lay_out(300, MAX_NODES, speeds);
    for (int i = 0; i < MAX_NODES; i++) {
        nodes[i].load = i % 5 ? 0 : 4;
        nodes[i].offered = i % 29;
        nodes[i].tier = i % 23 == 0;
        nodes[i].busy_cpus = i % 19 ? 0 : 2;
        nodes[i].room_cpus = 2 - nodes[i].busy_cpus;
        unfit[i] = i % 17 == 0;
    }
    choose();
    assert_contains(explanation(true), "% to ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fastest_nodes_come_from_one_short_trial),
        cmocka_unit_test(near_equal_nodes_are_left_to_the_stock_call),
        cmocka_unit_test(a_busy_fast_node_does_not_make_equal_ones_differ),
        cmocka_unit_test(without_reports_the_stock_call_decides),
        cmocka_unit_test(an_unknown_node_ranks_between_fast_and_slow),
        cmocka_unit_test(load_counts_even_where_no_speed_is_known),
        cmocka_unit_test(load_counts_against_the_cores_that_the_job_would_use),
        cmocka_unit_test(the_admins_order_comes_before_speed),
        cmocka_unit_test(a_job_of_many_cpus_fills_fast_nodes_first),
        cmocka_unit_test(a_required_node_is_in_every_trial),
        cmocka_unit_test(a_wrong_hint_costs_a_trial_and_not_the_next_best_node),
        cmocka_unit_test(a_job_that_cannot_start_ends_on_the_stock_call),
        cmocka_unit_test(a_range_gets_as_many_nodes_as_stock_gives),
        cmocka_unit_test(a_node_as_fast_as_the_chosen_one_is_called_so),
        cmocka_unit_test(each_node_is_explained),
        cmocka_unit_test(any_mix_of_nodes_fits_the_explanation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
