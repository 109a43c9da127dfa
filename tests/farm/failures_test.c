// SPDX-License-Identifier: GPL-2.0-or-later
// Commands that fail, nodes that fail everything, and --halt.
#include <signal.h>

#include "checks.h"

static conduct_t fails_at_first(start_t start)
{
    return (conduct_t){0.1, .status = start.number % 10 == 0 && start.earlier_starts == 0 ? 3 : 0};
}

static conduct_t has_bad_tenth(start_t start)
{
    return (conduct_t){0.1, .status = start.number == 10 ? 3 : 0};
}

static conduct_t has_bad_stretch(start_t start)
{
    bool is_bad = start.number >= 30 && start.number <= 41;
    return (conduct_t){is_bad ? 0.002 : 1, .status = is_bad && start.earlier_starts == 0};
}

static conduct_t fails_on_n0(start_t start)
{
    return (conduct_t){start.node == 0 ? 0.002 : 1, .status = start.node == 0};
}

static conduct_t fails(start_t start)
{
    return (conduct_t){0.01, .status = 1};
}

static void a_failed_command_does_not_run_again_without_retries(void **state)
{
    BEGIN(NODE(2, 1), NODE(2, 1));
    run_t *run = run_to_end((plan_t){.commands = 100, .conduct = fails_at_first});
    assert_ran_once(run);
    assert_int_equal(run->ledger.counts.failed, 10);
    assert_int_equal(run->fates[10].ending.exit_status, 3);
}

static void a_retry_runs_on_another_node_and_only_its_output_counts(void **state)
{
    BEGIN(NODE(2, 1), NODE(2, 1));
    run_t *run =
        run_to_end((plan_t){.commands = 100, .conduct = fails_at_first, .options.tries = 2, .prints = true});
    assert_settled_once(run);
    assert_int_equal(run->ledger.counts.failed, 0);
    assert_int_equal(count_starts(run), 110);
    for (uint64_t number = 10; number <= 100; number += 10)
        assert_string_equal(run->fates[number].printed, run->fates[number].first_node ? "n0" : "n1");
}

static void a_command_gets_as_many_tries_as_were_asked_for(void **state)
{
    for (uint32_t nodes = 1; nodes <= 3; nodes++) {
        world_begin((world_node_t[]){NODE(1, 1), NODE(1, 1), NODE(1, 1)}, nodes, 1e-4);
        run_t *run = run_to_end((plan_t){.commands = 10, .conduct = has_bad_tenth, .options.tries = 7});
        assert_int_equal(run->fates[10].starts, 7);
        assert_int_equal(run->ledger.counts.failed, 1);
    }
}

static conduct_t takes_an_hour(start_t start)
{
    return (conduct_t){.work_s = 3600};
}

static void a_retry_does_not_wait_long_for_a_node_that_another_run_fills(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    world_start((plan_t){.commands = 1, .conduct = takes_an_hour});
    world_pass(1);
    run_t *run = run_to_end((plan_t){.commands = 10, .conduct = has_bad_tenth, .options.tries = 2});
    assert_int_equal(run->fates[10].starts, 2);
    assert_true(run->over_s < 10);
}

static conduct_t is_cut_short(start_t start)
{
    return (conduct_t){0.1, 128 + SIGUSR1, .cut_by = SIGUSR1};
}

static void a_command_that_a_signal_cuts_short_is_not_retried_and_has_not_failed(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = run_to_end((plan_t){.commands = 20, .conduct = is_cut_short, .options.tries = 3});
    assert_ran_once(run);
    assert_int_equal(run->ledger.cut, 20);
    assert_int_equal(summary_of(run).failed, 0);
}

static void a_stretch_of_bad_inputs_sets_no_node_aside_and_stays_failed(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1), NODE(1, 1));
    run_t *run = run_to_end((plan_t){.commands = 60, .conduct = has_bad_stretch});
    assert_ran_once(run);
    assert_int_equal(run->ledger.counts.failed, 12);
    assert_false(farm_state(run->farm).has_set_aside);
}

static void a_node_that_fails_everything_is_set_aside_after_a_few_commands(void **state)
{
    BEGIN(NODE(2, 1), NODE(2, 1), NODE(2, 1));
    run_t *run = run_to_end((plan_t){.commands = 200, .conduct = fails_on_n0});
    assert_ran_once(run);
    assert_in_range(run->ledger.counts.failed, 6, 12);
    assert_contains(run->said, "set n0 aside");
    assert_string_equal(summary_of(run).set_aside, "n0");
    assert_int_equal(farm_state(run->farm).usable_slots, 4);
}

static void a_failing_node_is_tried_with_commands_from_all_over_the_list(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = run_to_end((plan_t){.commands = 200, .conduct = fails_on_n0});
    uint64_t late = 0;
    for (uint64_t number = 100; number <= 200; number++)
        late += run->fates[number].node == 0;
    assert_true(late > 0);
    assert_ran_once(run);
}

static void a_failing_node_does_not_attract_a_slow_stream(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 0.9));
    run_t *run = run_to_end((plan_t){.commands = 100, .conduct = fails_on_n0, .arrival_s = 2});
    assert_ran_once(run);
    assert_true(run->ledger.counts.failed <= 12);
}

static void retries_make_up_for_a_failing_node(void **state)
{
    BEGIN(NODE(2, 1), NODE(2, 1));
    run_t *run = run_to_end((plan_t){.commands = 100, .conduct = fails_on_n0, .options.tries = 2});
    assert_settled_once(run);
    assert_int_equal(run->ledger.counts.failed, 0);
}

static void a_run_with_one_slot_moves_off_a_failing_node(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 0.5));
    run_t *run = run_to_end((plan_t){.commands = 50, .conduct = fails_on_n0, .options.slots = 1});
    assert_true(run->ledger.counts.failed <= 12);
    assert_int_equal(run->most_running, 1);
}

static void retries_leave_a_node_on_trial_when_the_list_has_run_out(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 0.5));
    run_t *run =
        run_to_end((plan_t){.commands = 3, .conduct = fails_on_n0, .options = {.slots = 1, .tries = 2}});
    assert_settled_once(run);
}

static void no_node_is_set_aside_if_all_fail_everything(void **state)
{
    BEGIN(NODE(2, 1), NODE(2, 1), NODE(2, 1));
    run_t *run = run_to_end((plan_t){.commands = 300, .conduct = fails});
    assert_ran_once(run);
    assert_false(farm_state(run->farm).has_set_aside);
    assert_true(run->over_s < 5);
}

static conduct_t has_bad_start(start_t start)
{
    bool is_bad = start.number >= 2 && start.number <= 6;
    return (conduct_t){is_bad ? 0.002 : 100, .status = is_bad};
}

static void a_trial_that_outlasts_the_failures_clears_its_node(void **state)
{
    BEGIN(NODE(1, 1), NODE(4, 0.9));
    run_t *run = world_start((plan_t){.commands = 50, .conduct = has_bad_start});
    world_pass(5);
    assert_int_equal(run->running, 5);
    finish(run);
    assert_ran_once(run);
}

static void a_suspect_gets_the_list_when_the_other_nodes_are_lost(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = world_start((plan_t){.commands = 100, .conduct = fails_on_n0});
    world_pass(0.5);
    world_lose_node(1);
    finish(run);
    assert_int_equal(run->ledger.counts.failed, 100);
}

static void halt_soon_starts_nothing_more_and_lets_the_running_end(void **state)
{
    BEGIN(NODE(3, 1));
    run_t *run = run_to_end(
        (plan_t){.commands = 100, .conduct = has_bad_tenth, .options.halt = halt_read("soon,fail=1")});
    assert_int_equal(run->ledger.halt_status, 3);
    assert_in_range(count_starts(run), 10, 12);
    assert_int_equal(run->ledger.counts.succeeded + 1, count_starts(run));
    assert_false(summary_of(run).is_whole);
}

static void halt_on_one_slot_starts_nothing_after_the_failure(void **state)
{
    BEGIN(NODE(1, 1));
    run_t *run = run_to_end(
        (plan_t){.commands = 100, .conduct = has_bad_tenth, .options.halt = halt_read("now,fail=1")});
    world_pass(1);
    assert_int_equal(count_starts(run), 10);
}

static void no_node_is_set_aside_under_a_halt_that_counts_failures(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = run_to_end(
        (plan_t){.commands = 100, .conduct = fails_on_n0, .options.halt = halt_read("now,fail=50")});
    assert_int_equal(run->ledger.counts.failed, 50);
    assert_false(farm_state(run->farm).has_set_aside);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_command_does_not_run_again_without_retries),
        cmocka_unit_test(a_retry_runs_on_another_node_and_only_its_output_counts),
        cmocka_unit_test(a_command_gets_as_many_tries_as_were_asked_for),
        cmocka_unit_test(a_retry_does_not_wait_long_for_a_node_that_another_run_fills),
        cmocka_unit_test(a_command_that_a_signal_cuts_short_is_not_retried_and_has_not_failed),
        cmocka_unit_test(a_stretch_of_bad_inputs_sets_no_node_aside_and_stays_failed),
        cmocka_unit_test(a_node_that_fails_everything_is_set_aside_after_a_few_commands),
        cmocka_unit_test(a_failing_node_is_tried_with_commands_from_all_over_the_list),
        cmocka_unit_test(a_failing_node_does_not_attract_a_slow_stream),
        cmocka_unit_test(retries_make_up_for_a_failing_node),
        cmocka_unit_test(a_run_with_one_slot_moves_off_a_failing_node),
        cmocka_unit_test(retries_leave_a_node_on_trial_when_the_list_has_run_out),
        cmocka_unit_test(no_node_is_set_aside_if_all_fail_everything),
        cmocka_unit_test(a_trial_that_outlasts_the_failures_clears_its_node),
        cmocka_unit_test(a_suspect_gets_the_list_when_the_other_nodes_are_lost),
        cmocka_unit_test(halt_soon_starts_nothing_more_and_lets_the_running_end),
        cmocka_unit_test(halt_on_one_slot_starts_nothing_after_the_failure),
        cmocka_unit_test(no_node_is_set_aside_under_a_halt_that_counts_failures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
