// SPDX-License-Identifier: GPL-2.0-or-later
// Workers and nodes that are lost, owners who come, and runs that are stopped.
#include <signal.h>

#include "checks.h"

static void a_lost_workers_command_runs_elsewhere(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = world_start((plan_t){.commands = 6, .work_s = 1, .prints = true});
    world_pass(0.5);
    world_lose_worker(0, 0, 0);
    finish(run);
    assert_settled_once(run);
    assert_int_equal(run->fates[1].starts, 2);
    assert_string_equal(run->fates[1].printed, "n1");
    assert_int_equal(run->ledger.counts.succeeded, 6);
    assert_int_equal(farm_state(run->farm).usable_slots, 1);
    assert_false(farm_state(run->farm).has_lost_node);
}

static void a_lost_nodes_command_waits_until_that_node_must_have_killed_it(void **state)
{
    BEGIN(NODE(2, 1), NODE(4, 1));
    run_t *run = world_start((plan_t){.commands = 4, .work_s = 20});
    world_pass(1);
    world_lose_node(0);
    finish(run);
    assert_settled_once(run);
    assert_int_equal(count_settled_on(run, 1), 4);
    assert_true(run->fates[1].last_start_s > 1 + WORLD_SILENCE_S);
    assert_true(farm_state(run->farm).has_lost_node);
}

static void commands_that_were_queued_on_a_lost_node_are_not_lost(void **state)
{
    BEGIN(NODE(2, 1), NODE(2, 1));
    run_t *run = world_start((plan_t){.commands = 2000, .work_s = 0.01});
    world_pass(1);
    world_lose_node(1);
    finish(run);
    assert_settled_once(run);
    assert_true(count_starts(run) > 2002);
}

static void a_run_that_begins_after_a_loss_uses_the_rest(void **state)
{
    BEGIN(NODE(2, 1), NODE(1, 0.5));
    world_lose_node(0);
    run_t *run = run_to_end((plan_t){.commands = 5, .work_s = 1, .options.slots = 1});
    assert_ran_once(run);
    assert_int_equal(count_settled_on(run, 1), 5);
}

static void a_crowded_node_turns_to_another_slot_when_its_busy_one_is_lost(void **state)
{
    BEGIN({40, 1, .cpus = 1}, {40, 1, .cpus = 40});
    run_t *run = world_start((plan_t){.commands = 41, .work_s = 100});
    world_pass(1);
    world_lose_worker(0, 0, 0);
    world_pass(1);
    assert_int_equal(run->running, 41);
}

static conduct_t has_killer(start_t start)
{
    return (conduct_t){1, .kills_worker = start.number == 2};
}

static void a_command_in_which_three_workers_die_has_failed(void **state)
{
    BEGIN(NODE(3, 1), NODE(3, 1));
    run_t *run = run_to_end((plan_t){.commands = 10, .conduct = has_killer, .options.tries = 5});
    assert_settled_once(run);
    assert_int_equal(run->fates[2].starts, 3);
    assert_int_equal(run->fates[2].ending.signal, SIGKILL);
    assert_int_equal(run->ledger.counts.failed, 1);
    assert_contains(run->said, "3 workers died while they ran command 2");
}

static void no_command_is_blamed_while_all_workers_are_being_killed(void **state)
{
    BEGIN(NODE(5, 1));
    run_t *run = world_start((plan_t){.commands = 1, .work_s = 100});
    for (uint32_t task = 0; task < 5; task++) {
        world_pass(1);
        world_lose_worker(0, task, 0);
    }
    finish(run);
    assert_int_equal(farm_state(run->farm).usable_slots, 0);
    assert_int_equal(run->fates[1].settled, 0);
}

static void workers_that_quit_on_a_signal_are_not_held_against_a_command(void **state)
{
    BEGIN(NODE(5, 1));
    run_t *run = world_start((plan_t){.commands = 1, .work_s = 100});
    for (uint32_t task = 0; task < 4; task++) {
        world_pass(10);
        world_lose_worker(0, task, SIGTERM);
    }
    finish(run);
    assert_int_equal(run->ledger.counts.succeeded, 1);
    assert_int_equal(farm_state(run->farm).quit_signal, SIGTERM);
}

static void a_resting_node_gets_no_commands_until_its_owner_leaves(void **state)
{
    BEGIN(NODE(2, 1), NODE(2, 1));
    world_set_owner(0, true);
    run_t *run = world_start((plan_t){.commands = 100, .work_s = 1});
    world_pass(10);
    assert_int_equal(run->running, 2);
    assert_int_equal(count_settled_on(run, 0), 0);
    world_set_owner(0, false);
    finish(run);
    assert_ran_once(run);
    assert_near(count_settled_on(run, 0), 40, 2);
}

static void a_command_behind_an_owner_moves_once_nothing_else_is_left(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = world_start((plan_t){.commands = 10, .work_s = 1});
    world_pass(0.5);
    world_set_owner(0, true);
    finish(run);
    assert_settled_once(run);
    assert_int_equal(run->fates[1].kills, 1);
    assert_near(run->fates[1].last_start_s, 9.25, 0.3);
    assert_contains(run->said, "command 1 gets almost no CPU while the owner of n0");
}

static void a_command_outlives_an_owners_short_visit(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = world_start((plan_t){.commands = 1, .work_s = 100});
    world_pass(80);
    world_set_owner(0, true);
    world_pass(10);
    world_set_owner(0, false);
    finish(run);
    assert_ran_once(run);
}

static void a_run_with_one_slot_moves_away_from_an_owner(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 0.5));
    run_t *run = world_start((plan_t){.commands = 5, .work_s = 1, .options.slots = 1});
    world_pass(0.5);
    world_set_owner(0, true);
    finish(run);
    assert_int_equal(count_settled_on(run, 1), 5);
    assert_int_equal(run->most_running, 1);
}

static void no_node_rests_if_none_would_be_left(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    world_set_owner(0, true);
    run_t *run = world_start((plan_t){.commands = 20, .work_s = 0.001});
    world_pass(0.005);
    world_lose_worker(1, 0, 0);
    finish(run);
    assert_int_equal(run->ledger.counts.succeeded, 20);
}

static void a_stopped_run_starts_nothing_and_keeps_what_its_commands_had_printed(void **state)
{
    BEGIN(NODE(2, 1));
    run_t *run = world_start((plan_t){.commands = 10, .work_s = 1, .prints = true});
    world_pass(1.5);
    world_stop(run, 4);
    finish(run);
    assert_int_equal(count_starts(run), 4);
    assert_int_equal(run->fates[3].settled, 0);
    assert_string_equal(run->fates[3].printed, "n0");
    assert_false(farm_state(run->farm).has_had_commands_cut_off);
    assert_false(summary_of(run).is_whole);
    assert_int_equal(summary_of(run).signal, SIGTERM);
}

static void output_is_kept_even_if_the_command_does_not_come_back(void **state)
{
    BEGIN(NODE(1, 1));
    run_t *run = world_start((plan_t){.commands = 1, .work_s = 10, .prints = true});
    world_pass(1);
    world_stop(run, 0);
    assert_true(farm_state(run->farm).has_had_commands_cut_off);
    assert_string_equal(run->fates[1].printed, "n0");
}

static void a_stopped_run_keeps_what_was_printed_on_a_lost_node(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = world_start((plan_t){.commands = 1, .work_s = 10, .prints = true});
    world_pass(1);
    world_lose_node(0);
    world_pass(1);
    world_stop(run, 4);
    finish(run);
    assert_string_equal(run->fates[1].printed, "n0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_workers_command_runs_elsewhere),
        cmocka_unit_test(a_lost_nodes_command_waits_until_that_node_must_have_killed_it),
        cmocka_unit_test(commands_that_were_queued_on_a_lost_node_are_not_lost),
        cmocka_unit_test(a_run_that_begins_after_a_loss_uses_the_rest),
        cmocka_unit_test(a_crowded_node_turns_to_another_slot_when_its_busy_one_is_lost),
        cmocka_unit_test(a_command_in_which_three_workers_die_has_failed),
        cmocka_unit_test(no_command_is_blamed_while_all_workers_are_being_killed),
        cmocka_unit_test(workers_that_quit_on_a_signal_are_not_held_against_a_command),
        cmocka_unit_test(a_resting_node_gets_no_commands_until_its_owner_leaves),
        cmocka_unit_test(a_command_behind_an_owner_moves_once_nothing_else_is_left),
        cmocka_unit_test(a_command_outlives_an_owners_short_visit),
        cmocka_unit_test(a_run_with_one_slot_moves_away_from_an_owner),
        cmocka_unit_test(no_node_rests_if_none_would_be_left),
        cmocka_unit_test(a_stopped_run_starts_nothing_and_keeps_what_its_commands_had_printed),
        cmocka_unit_test(output_is_kept_even_if_the_command_does_not_come_back),
        cmocka_unit_test(a_stopped_run_keeps_what_was_printed_on_a_lost_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
