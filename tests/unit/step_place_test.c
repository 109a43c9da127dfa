// SPDX-License-Identifier: GPL-2.0-or-later
// An offer is written with one character for each node: '.' if it is left out, '+' if it is offered, or its
// number of tasks.
#include "place/step.h"

#include "unit.h"

enum {
    MAX_NODES = 40
};

static wire_job_node_t figures[MAX_NODES];
static place_step_node_t nodes[MAX_NODES];
static wire_job_nodes_t job;
static place_step_t step;
static char offers[PLACE_STEP_MAX_TRIALS * (MAX_NODES + 1) + 1];
static int refusals_left;

static bool note_offer(void *unused)
{
    char *end = offers + strlen(offers);
    assert_true(end + job.count + 1 < offers + sizeof offers);
    if (end > offers)
        *end++ = ' ';
    for (uint32_t i = 0; i < job.count; i++)
        *end++ = nodes[i].tasks ? '0' + nodes[i].tasks : nodes[i].offered ? '+' : '.';
    *end = '\0';
    return refusals_left-- <= 0;
}

// Nodes of four CPUs, with a digit for each one's speed; '?' is unknown.
static void given(const char *speeds, place_policy_t policy, uint32_t node_count, uint32_t tasks)
{
    job = (wire_job_nodes_t){.count = strlen(speeds), .nodes = figures};
    for (uint32_t i = 0; i < job.count; i++) {
        figures[i] = (wire_job_node_t){
            .speed = speeds[i] == '?' ? NAN : speeds[i] - '0', .cpus = 4, .threads = 1, .load_cpus = 4};
        nodes[i] = (place_step_node_t){0};
    }
    step = (place_step_t){policy, 0, node_count, tasks, 1, false, true, &job, nodes, note_offer, NULL};
}

static const char *offers_after(int refusals)
{
    *offers = '\0';
    refusals_left = refusals;
    bool is_taken = place_step(&step);
    assert_int_equal(is_taken, refusals_left < 0);
    return offers;
}

static void fast_offers_ever_slower_nodes_and_then_leaves_it_to_slurm(void **state)
{
    given("1432", PLACE_FAST, 1, 1);
    assert_string_equal(offers_after(0), ".+..");
    assert_string_equal(offers_after(9), ".+.. .++. .+++");
}

static void like_nodes_are_offered_together_unless_they_could_crowd_out_a_better_one(void **state)
{
    given("1441", PLACE_FAST, 1, 1);
    assert_string_equal(offers_after(0), ".++.");
    given("22241", PLACE_FAST, 2, 2);
    assert_string_equal(offers_after(1), "+..+. ++++.");
}

static void slurm_is_not_asked_twice_where_there_is_nothing_to_gain(void **state)
{
    given("333", PLACE_FAST, 2, 5);
    assert_string_equal(offers_after(0), "");
    given("???", PLACE_FAST, 1, 1);
    assert_string_equal(offers_after(0), "");
    given("123", PLACE_FAST, 3, 3);
    assert_string_equal(offers_after(0), "");
    given("123", PLACE_OFF, 1, 1);
    assert_string_equal(offers_after(0), "");
    given("123", PLACE_FAST, 1, 1);
    figures[0].step_cpus = figures[1].step_cpus = figures[2].step_cpus = 4;
    assert_string_equal(offers_after(0), "");
}

static void nodes_without_room_cost_no_trial(void **state)
{
    given("1234", PLACE_FAST, 1, 2);
    figures[3].step_cpus = 3;
    figures[2].step_cpus = 1;
    assert_string_equal(offers_after(0), "..++");
    step.takes_whole_nodes = true;
    assert_string_equal(offers_after(0), ".+++");
}

static void load_counts_as_far_as_it_would_slow_the_step(void **state)
{
    given("34", PLACE_FAST, 1, 1);
    figures[1].load = 3;
    assert_string_equal(offers_after(0), ".+");
    step.tasks = 4;
    assert_string_equal(offers_after(0), "+.");
}

static void a_node_of_unknown_speed_ranks_in_the_middle(void **state)
{
    given("1?9", PLACE_FAST, 1, 1);
    assert_string_equal(offers_after(9), "..+ .++");
}

static void even_leaves_a_fast_node_that_would_only_wait(void **state)
{
    given("91331", PLACE_EVEN, 2, 2);
    assert_string_equal(offers_after(1), "..++. +.++.");
    given("9131", PLACE_EVEN, 2, 2);
    assert_string_equal(offers_after(0), "+.+.");
    nodes[1].required = true;
    assert_string_equal(offers_after(0), ".+.+");
}

static void thrifty_takes_the_slowest_that_meet_the_floor(void **state)
{
    given("4123", PLACE_THRIFTY, 1, 1);
    assert_string_equal(offers_after(0), ".+..");
    step.least_speed = 2.5;
    assert_string_equal(offers_after(9), "...+ +..+ +.++");
}

static void the_users_nodes_come_first(void **state)
{
    given("1234", PLACE_FAST, 2, 2);
    nodes[0].required = nodes[3].excluded = true;
    assert_string_equal(offers_after(9), "+.+.");
    nodes[1].required = true;
    assert_string_equal(offers_after(0), "");
}

static void trials_are_few_however_many_nodes_differ(void **state)
{
    given("1111111111111111111111111111111111111111", PLACE_FAST, 1, 1);
    for (uint32_t i = 0; i < job.count; i++)
        figures[i].speed = pow(1.1, i);
    offers_after(99);
    assert_int_equal(99 - refusals_left, PLACE_STEP_MAX_TRIALS);
}

static void fast_nodes_get_the_most_tasks_and_each_node_one(void **state)
{
    given("132", PLACE_FAST, 3, 7);
    assert_string_equal(offers_after(9), "142");
    given("144", PLACE_EVEN, 3, 7);
    assert_string_equal(offers_after(0), "133");
    given("1324", PLACE_FAST, 2, 5);
    assert_string_equal(offers_after(1), ".1.4 .+.+");
}

static void tasks_go_only_where_they_have_cores_to_themselves(void **state)
{
    given("19", PLACE_FAST, 2, 3);
    step.cpus_per_task = 2;
    assert_string_equal(offers_after(0), "12");
    given("19", PLACE_FAST, 2, 4);
    figures[0].threads = figures[1].threads = 2;
    assert_string_equal(offers_after(0), "");
    given("34", PLACE_FAST, 2, 4);
    figures[1].load = 8;
    assert_string_equal(offers_after(0), "31");
}

static void tasks_stay_as_slurm_spreads_them_if_asked_or_as_good(void **state)
{
    given("19", PLACE_FAST, 2, 5);
    step.may_shift_tasks = false;
    assert_string_equal(offers_after(0), "");
    given("19", PLACE_THRIFTY, 2, 5);
    assert_string_equal(offers_after(0), "");
    given("19", PLACE_FAST, 2, 8);
    assert_string_equal(offers_after(0), "");
    given("91", PLACE_FAST, 2, 7);
    assert_string_equal(offers_after(0), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fast_offers_ever_slower_nodes_and_then_leaves_it_to_slurm),
        cmocka_unit_test(like_nodes_are_offered_together_unless_they_could_crowd_out_a_better_one),
        cmocka_unit_test(slurm_is_not_asked_twice_where_there_is_nothing_to_gain),
        cmocka_unit_test(nodes_without_room_cost_no_trial),
        cmocka_unit_test(load_counts_as_far_as_it_would_slow_the_step),
        cmocka_unit_test(a_node_of_unknown_speed_ranks_in_the_middle),
        cmocka_unit_test(even_leaves_a_fast_node_that_would_only_wait),
        cmocka_unit_test(thrifty_takes_the_slowest_that_meet_the_floor),
        cmocka_unit_test(the_users_nodes_come_first),
        cmocka_unit_test(trials_are_few_however_many_nodes_differ),
        cmocka_unit_test(fast_nodes_get_the_most_tasks_and_each_node_one),
        cmocka_unit_test(tasks_go_only_where_they_have_cores_to_themselves),
        cmocka_unit_test(tasks_stay_as_slurm_spreads_them_if_asked_or_as_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
