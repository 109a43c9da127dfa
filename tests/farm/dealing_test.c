// SPDX-License-Identifier: GPL-2.0-or-later
// Where commands go when nothing fails, for one run and for several.
#include "checks.h"

static void every_command_runs_once_and_is_printed_once(void **state)
{
    BEGIN(NODE(3, 1), NODE(2, 0.5));
    run_t *run = run_to_end((plan_t){.commands = 500, .work_s = 0.01, .prints = true});
    assert_ran_once(run);
    for (uint64_t number = 1; number <= 500; number++)
        assert_string_equal(run->fates[number].printed, run->fates[number].node ? "n1" : "n0");
    assert_int_equal(run->ledger.spool.live_bytes, 0);
    assert_string_equal(run->said, "");
}

static void nodes_get_commands_in_proportion_to_their_speed(void **state)
{
    BEGIN(NODE(2, 0.25), NODE(2, 1));
    run_t *run = run_to_end((plan_t){.commands = 500, .work_s = 1});
    assert_near(count_settled_on(run, 1), 400, 4);
    assert_near(run->over_s, 200, 2);
}

static void short_commands_do_not_wait_for_round_trips(void **state)
{
    world_begin((world_node_t[]){NODE(4, 1)}, 1, 0.001);
    run_t *run = run_to_end((plan_t){.commands = 8000, .work_s = 0.001});
    assert_ran_once(run);
    assert_true(run->over_s < 2 * 1.25);
}

static void a_delay_parts_all_starts_but_holds_no_command_up_for_longer(void **state)
{
    BEGIN(NODE(3, 1), NODE(3, 1));
    run_t *run = run_to_end((plan_t){.commands = 20, .work_s = 2, .options.delay_s = 0.5});
    assert_ran_once(run);
    for (uint64_t number = 2; number <= 20; number++)
        assert_near(run->fates[number].first_start_s - run->fates[number - 1].first_start_s, 0.5, 0.01);
    assert_true(run->most_running >= 4);
}

static void a_delay_also_parts_short_commands_on_one_slot(void **state)
{
    BEGIN(NODE(1, 1));
    run_t *run = run_to_end((plan_t){.commands = 100, .work_s = 0.001, .options.delay_s = 0.1});
    assert_near(run->over_s, 10, 0.2);
}

static conduct_t has_one_long(start_t start)
{
    return (conduct_t){.work_s = start.number == 200 ? 30 : 0.01};
}

static void commands_that_wait_behind_a_long_one_move_on(void **state)
{
    BEGIN(NODE(2, 1));
    run_t *run = run_to_end((plan_t){.commands = 600, .conduct = has_one_long});
    assert_ran_once(run);
    for (uint64_t number = 1; number <= 600; number++)
        assert_true(run->fates[number].first_start_s < 10);
}

static void the_last_commands_wait_for_a_fast_slot(void **state)
{
    BEGIN(NODE(1, 0.1), NODE(1, 1));
    run_t *run = run_to_end((plan_t){.commands = 4, .work_s = 1});
    assert_int_equal(count_settled_on(run, 1), 4);
}

static conduct_t sleeps(start_t start)
{
    return (conduct_t){3, .sleeps = true};
}

static void commands_that_sleep_use_slow_slots_too(void **state)
{
    BEGIN(NODE(4, 0.1), NODE(4, 0.1), NODE(4, 0.2), NODE(4, 0.4));
    run_t *run = run_to_end((plan_t){.commands = 16, .conduct = sleeps});
    assert_ran_once(run);
    assert_true(run->over_s < 3 * 1.15);
}

static void a_node_with_few_cpus_gets_only_its_share_of_a_short_list(void **state)
{
    BEGIN({8, 1, .cpus = 1}, {8, 1, .cpus = 8});
    run_t *run = run_to_end((plan_t){.commands = 9, .work_s = 1});
    assert_int_equal(count_settled_on(run, 0), 1);
}

static conduct_t fifth_ends_early(start_t start)
{
    return (conduct_t){.work_s = start.number == 5 ? 1 : 100};
}

// The slow node's share falls from three commands to two, while two of its slots are still busy.
static void a_node_with_few_cpus_counts_all_its_busy_slots_against_its_share(void **state)
{
    BEGIN({4, 0.5, .cpus = 1}, {4, 1, .cpus = 1});
    run_t *run = run_to_end((plan_t){.commands = 8, .conduct = fifth_ends_early});
    assert_int_equal(run->fates[5].node, 0);
    assert_int_equal(count_settled_on(run, 0), 3);
}

static void a_limit_on_slots_keeps_a_run_to_the_fastest(void **state)
{
    BEGIN(NODE(4, 0.5), NODE(2, 1), NODE(4, 0.7));
    run_t *run = run_to_end((plan_t){.commands = 100, .work_s = 0.05, .options.slots = 2});
    assert_int_equal(count_settled_on(run, 1), 100);
    assert_int_equal(run->most_running, 2);
    assert_int_equal(run->most_job_slot, 2);
}

static void a_limit_above_the_number_of_slots_is_pointed_out(void **state)
{
    BEGIN(NODE(2, 1));
    run_t *run = run_to_end((plan_t){.commands = 4, .work_s = 1, .options.slots = 5});
    assert_contains(run->said, "-j 5 is more than the step's 2 tasks");
    assert_int_equal(run->most_job_slot, 2);
}

#define ENTRY(number, seconds) #number "\tn" #number "\t1.0\t" #seconds "\t0\t0\t0\t0\tc" #number "\n"

static conduct_t has_long_last(start_t start)
{
    return (conduct_t){.work_s = start.number == 5 ? 20 : 1};
}

static void longest_first_starts_the_longest_on_the_fast_node(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 0.5));
    const char *log = JOBLOG_HEADER "\n" ENTRY(1, 1) ENTRY(2, 1) ENTRY(3, 1) ENTRY(4, 1) ENTRY(5, 20);
    run_t *run = run_to_end((plan_t){.commands = 5, .conduct = has_long_last, .log = log});
    assert_ran_once(run);
    assert_int_equal(run->fates[5].node, 0);
    assert_near(run->over_s, 20, 0.1);
}

static void a_streams_commands_start_as_they_come_beside_another_run(void **state)
{
    BEGIN(NODE(4, 1));
    world_start((plan_t){.commands = 5000, .work_s = 0.1});
    run_t *run = run_to_end((plan_t){.commands = 10, .work_s = 1, .arrival_s = 5});
    assert_ran_once(run);
    for (uint64_t number = 1; number <= 10; number++)
        assert_near(run->fates[number].first_start_s, 5.0 * (number - 1), 0.5);
}

static void the_time_left_follows_the_rates(void **state)
{
    BEGIN(NODE(4, 1));
    run_t *run = world_start((plan_t){.commands = 400, .work_s = 2});
    world_pass(101);
    assert_int_equal(farm_state(run->farm).busy_slots, 4);
    assert_int_equal(farm_state(run->farm).waiting, 196);
    assert_near(farm_left_s(run->farm), 98, 2);
}

static void a_second_run_gets_half_of_the_slots(void **state)
{
    BEGIN(NODE(4, 1), NODE(4, 1));
    run_t *first = world_start((plan_t){.commands = 20000, .work_s = 0.01});
    world_pass(2);
    run_t *second = run_to_end((plan_t){.commands = 40, .work_s = 1});
    assert_int_equal(second->most_running, 4);
    assert_true(second->over_s < 2 + 11);
    finish(first);
    assert_true(first->over_s < 30 * 1.05);
    assert_ran_once(first);
    assert_ran_once(second);
}

static void more_runs_than_slots_all_make_progress(void **state)
{
    BEGIN(NODE(2, 1));
    run_t *runs[7];
    for (int i = 0; i < 7; i++)
        runs[i] = world_start((plan_t){.commands = 20, .work_s = 1});
    world_pass(35.5);
    for (int i = 0; i < 7; i++)
        assert_near(runs[i]->ledger.counts.succeeded, 10, 2);
    for (int i = 0; i < 7; i++) {
        finish(runs[i]);
        assert_ran_once(runs[i]);
    }
}

static void a_stopped_run_leaves_its_slots_to_another(void **state)
{
    BEGIN(NODE(8, 1));
    run_t *stopped = world_start((plan_t){.commands = 100, .work_s = 1});
    world_pass(0.5);
    world_freeze(stopped, 100);
    world_pass(1);
    run_t *other = run_to_end((plan_t){.commands = 1600, .work_s = 0.1});
    assert_true(other->over_s < 1.5 + 20 * 1.1);
    finish(stopped);
    assert_ran_once(stopped);
}

static void a_run_that_is_continued_gets_its_share_back(void **state)
{
    BEGIN(NODE(8, 1));
    run_t *stopped = world_start((plan_t){.commands = 48, .work_s = 1});
    world_pass(0.5);
    world_freeze(stopped, 10);
    run_t *other = world_start((plan_t){.commands = 5000, .work_s = 0.1});
    finish(stopped);
    assert_true(stopped->over_s < 10.5 + 10 + 3);
    assert_false(other->is_over);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_runs_once_and_is_printed_once),
        cmocka_unit_test(nodes_get_commands_in_proportion_to_their_speed),
        cmocka_unit_test(a_delay_parts_all_starts_but_holds_no_command_up_for_longer),
        cmocka_unit_test(a_delay_also_parts_short_commands_on_one_slot),
        cmocka_unit_test(short_commands_do_not_wait_for_round_trips),
        cmocka_unit_test(commands_that_wait_behind_a_long_one_move_on),
        cmocka_unit_test(the_last_commands_wait_for_a_fast_slot),
        cmocka_unit_test(commands_that_sleep_use_slow_slots_too),
        cmocka_unit_test(a_node_with_few_cpus_gets_only_its_share_of_a_short_list),
        cmocka_unit_test(a_node_with_few_cpus_counts_all_its_busy_slots_against_its_share),
        cmocka_unit_test(a_limit_on_slots_keeps_a_run_to_the_fastest),
        cmocka_unit_test(a_limit_above_the_number_of_slots_is_pointed_out),
        cmocka_unit_test(longest_first_starts_the_longest_on_the_fast_node),
        cmocka_unit_test(a_streams_commands_start_as_they_come_beside_another_run),
        cmocka_unit_test(the_time_left_follows_the_rates),
        cmocka_unit_test(a_second_run_gets_half_of_the_slots),
        cmocka_unit_test(more_runs_than_slots_all_make_progress),
        cmocka_unit_test(a_stopped_run_leaves_its_slots_to_another),
        cmocka_unit_test(a_run_that_is_continued_gets_its_share_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
