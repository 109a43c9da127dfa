// SPDX-License-Identifier: GPL-2.0-or-later
// --speculate.
#include "checks.h"

static run_t *start(uint64_t commands, conduct_t (*conduct)(start_t))
{
    return world_start(
        (plan_t){.commands = commands, .conduct = conduct, .options.speculate = true, .prints = true});
}

static conduct_t has_straggler(start_t start)
{
    return (conduct_t){.work_s = start.number == 1 && start.node == 0 ? 1000 : 1};
}

static void a_straggler_is_copied_and_the_first_success_counts(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = start(10, has_straggler);
    finish(run);
    assert_true(run->over_s < 11);
    assert_int_equal(count_starts(run), 11);
    assert_int_equal(run->fates[1].settled, 1);
    assert_string_equal(run->fates[1].printed, "n1");
}

static void nothing_is_copied_without_the_option(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    assert_ran_once(run_to_end((plan_t){.commands = 10, .conduct = has_straggler}));
}

static void commands_that_are_on_time_are_not_copied(void **state)
{
    BEGIN(NODE(4, 1), NODE(4, 1));
    assert_ran_once(run_to_end((plan_t){.commands = 83, .work_s = 1, .options.speculate = true}));
}

static conduct_t has_straggler_and_long_one(start_t start)
{
    return start.number == 2 ? (conduct_t){.work_s = 100} : has_straggler(start);
}

static void the_loser_is_killed_while_the_run_goes_on(void **state)
{
    BEGIN(NODE(1, 1), NODE(5, 1));
    run_t *run = start(20, has_straggler_and_long_one);
    world_pass(50);
    assert_int_equal(run->fates[1].settled, 1);
    assert_int_equal(run->fates[1].running, 0);
    assert_int_equal(run->fates[1].kills, 1);
    finish(run);
    assert_int_equal(run->fates[2].most_running, JOB_MOST_HOLDERS);
    assert_int_equal(run->ledger.counts.succeeded, 20);
}

static conduct_t has_failing_copies(start_t start)
{
    if (start.earlier_starts > 0)
        return (conduct_t){0.002, .status = 1};
    return (conduct_t){.work_s = start.number == 1 ? 100 : 1};
}

static void a_copys_failure_does_not_count_while_the_original_runs(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = start(5, has_failing_copies);
    finish(run);
    assert_true(run->fates[1].failures > 0);
    assert_int_equal(run->ledger.counts.succeeded, 5);
    assert_string_equal(run->fates[1].printed, "n0");
}

static void a_command_whose_copy_has_failed_is_not_copied_again(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = start(5, has_failing_copies);
    finish(run);
    assert_int_equal(run->fates[1].starts, 2);
}

static conduct_t has_slow_failure(start_t start)
{
    return start.number == 1 ? (conduct_t){60, .status = 1} : (conduct_t){.work_s = 1};
}

static void a_long_command_that_always_fails_comes_to_an_end(void **state)
{
    BEGIN(NODE(2, 1), NODE(2, 1));
    run_t *run = start(10, has_slow_failure);
    finish(run);
    assert_int_equal(run->ledger.counts.failed, 1);
    assert_true(run->fates[1].starts <= JOB_MOST_HOLDERS);
}

static conduct_t has_slow_killer(start_t start)
{
    return start.number == 1 ? (conduct_t){60, .kills_worker = true} : (conduct_t){.work_s = 1};
}

static void a_long_command_that_kills_its_workers_does_not_use_them_all_up(void **state)
{
    BEGIN(NODE(8, 1), NODE(8, 1));
    run_t *run = start(40, has_slow_killer);
    finish(run);
    assert_int_equal(run->ledger.counts.failed, 1);
    assert_true(farm_state(run->farm).usable_slots >= 16 - 5);
}

static void a_copy_carries_on_when_the_original_is_lost(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = start(4, has_straggler);
    while (run->fates[1].starts < 2)
        world_pass(0.1);
    world_lose_node(0);
    finish(run);
    assert_int_equal(run->fates[1].starts, 2);
    assert_int_equal(run->ledger.counts.succeeded, 4);
}

static void a_command_behind_an_owner_is_raced_and_not_evicted(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = world_start((plan_t){.commands = 4, .work_s = 5, .options.speculate = true});
    world_pass(1);
    world_set_owner(0, true);
    finish(run);
    assert_int_equal(run->fates[1].most_running, 2);
    assert_int_equal(run->fates[1].node, 1);
    assert_string_equal(run->said, "");
}

static void copies_keep_to_a_limit_on_slots(void **state)
{
    BEGIN(NODE(1, 1), NODE(5, 0.9));
    run_t *run = run_to_end(
        (plan_t){.commands = 6, .conduct = has_straggler, .options = {.speculate = true, .slots = 2}});
    assert_int_equal(run->most_running, 2);
    assert_int_equal(run->fates[1].node, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_straggler_is_copied_and_the_first_success_counts),
        cmocka_unit_test(nothing_is_copied_without_the_option),
        cmocka_unit_test(commands_that_are_on_time_are_not_copied),
        cmocka_unit_test(the_loser_is_killed_while_the_run_goes_on),
        cmocka_unit_test(a_copys_failure_does_not_count_while_the_original_runs),
        cmocka_unit_test(a_command_whose_copy_has_failed_is_not_copied_again),
        cmocka_unit_test(a_long_command_that_always_fails_comes_to_an_end),
        cmocka_unit_test(a_long_command_that_kills_its_workers_does_not_use_them_all_up),
        cmocka_unit_test(a_copy_carries_on_when_the_original_is_lost),
        cmocka_unit_test(a_command_behind_an_owner_is_raced_and_not_evicted),
        cmocka_unit_test(copies_keep_to_a_limit_on_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
