// SPDX-License-Identifier: GPL-2.0-or-later
// Runs whose commands have needs, and nodes that come and go. A node here has a CPU for each task.
#include <signal.h>

#include "checks.h"
#include "common/clock.h"

#define LENT(count, of_speed, time_s)                                                                        \
    {                                                                                                        \
        .tasks = (count), .speed = (of_speed), .lent_s = (time_s)                                            \
    }

static needs_t one_or_two(uint64_t number)
{
    return (needs_t){.cpus = 1 + number % 2};
}

static needs_t four_for_the_twentieth(uint64_t number)
{
    return (needs_t){.cpus = number == 20 ? 4 : 1};
}

static needs_t four_for_each_tenth(uint64_t number)
{
    return (needs_t){.cpus = number % 10 ? 1 : 4};
}

static needs_t an_hour_for_each_tenth(uint64_t number)
{
    return (needs_t){1, .time_s = number % 10 ? 10 : 3600};
}

static needs_t long_for_the_fifth(uint64_t number)
{
    return (needs_t){1, .time_s = number == 5 ? 200 : 2};
}

static conduct_t takes_half_its_time(start_t start)
{
    return (conduct_t){.work_s = long_for_the_fifth(start.number).time_s / 2.0};
}

static conduct_t sleeps(start_t start)
{
    return (conduct_t){10, .sleeps = true};
}

static needs_t four_for_the_first(uint64_t number)
{
    return (needs_t){.cpus = number == 1 ? 4 : 1};
}

// Without needs, with the same for all, and with each command's own.
static plan_t plan_of(int kind, uint64_t commands)
{
    return (plan_t){commands, .options.needs.cpus = kind == 1 ? 2 : 0, .needs = kind == 2 ? one_or_two : NULL,
                    .work_s = 1};
}

static conduct_t is_uneven(start_t start)
{
    return (conduct_t){.work_s = 0.3 + 0.17 * (start.number % 5)};
}

static conduct_t fails_on_n0(start_t start)
{
    return (conduct_t){start.node == 0 ? 0.002 : 1, .status = start.node == 0};
}

static conduct_t is_cut_on_n1(start_t start)
{
    return (conduct_t){1, .cut_by = start.node == 1 && start.earlier_starts == 0 ? SIGTERM : 0};
}

static void as_many_run_at_once_as_fit(void **state)
{
    BEGIN(NODE(8, 1), NODE(5, 1), NODE(2, 1));
    run_t *run = run_to_end((plan_t){30, .options.needs.cpus = 3, .work_s = 1});
    assert_ran_once(run);
    assert_int_equal(run->most_running, 3);
    assert_int_equal(count_settled_on(run, 2), 0);
    assert_near(run->over_s, 10, 0.1);
}

static void the_end_game_holds_for_equal_needs(void **state)
{
    BEGIN(NODE(4, 1), NODE(4, 0.1));
    run_t *run = run_to_end((plan_t){6, .options.needs.cpus = 2, .work_s = 1});
    assert_int_equal(count_settled_on(run, 1), 0);
}

static void the_end_game_holds_for_unlike_needs(void **state)
{
    BEGIN(NODE(4, 1), NODE(4, 0.1));
    run_t *run = run_to_end(plan_of(2, 8));
    assert_ran_once(run);
    assert_int_equal(count_settled_on(run, 1), 0);
}

static void a_slow_node_works_until_the_end_game(void **state)
{
    BEGIN(NODE(6, 1), NODE(6, 0.1));
    run_t *run = run_to_end(plan_of(2, 400));
    assert_true(count_settled_on(run, 1) > 25);
    assert_near(run->over_s, 400 * 1.5 / 6.6, 3);
}

static void a_command_with_a_long_time_waits_for_a_fast_node(void **state)
{
    BEGIN(NODE(4, 1), NODE(4, 0.1));
    run_t *run = run_to_end((plan_t){200, .conduct = takes_half_its_time, .needs = long_for_the_fifth});
    assert_int_equal(run->fates[5].node, 0);
    assert_true(run->over_s < 105 && count_settled_on(run, 1) > 10);
}

static void unlike_commands_that_sleep_use_a_slow_node(void **state)
{
    BEGIN(NODE(6, 1), NODE(6, 0.1));
    assert_true(run_to_end((plan_t){8, .conduct = sleeps, .needs = one_or_two})->over_s < 11);
}

static void so_do_those_whose_fast_node_another_run_has(void **state)
{
    BEGIN(NODE(2, 1), NODE(2, 0.1));
    world_start((plan_t){2, .work_s = 1000});
    world_pass(1);
    assert_true(run_to_end(plan_of(2, 1))->over_s < 13);
}

static void an_unlike_command_behind_an_owner_moves_if_it_fits_elsewhere(void **state)
{
    for (uint32_t cpus = 3; cpus <= 4; cpus++) {
        BEGIN(NODE(5, 1), NODE(cpus, 1));
        run_t *run = world_start((plan_t){2, .needs = four_for_the_first, .work_s = 10});
        world_pass(0.5);
        world_set_owner(0, true);
        world_pass(60);
        world_set_owner(0, false);
        finish(run);
        assert_settled_once(run);
        assert_int_equal(run->fates[1].kills, cpus == 4);
        assert_int_equal(run->fates[1].node, cpus == 4);
        assert_int_equal(run->fates[2].node, 1);
    }
}

static void unlike_commands_keep_the_cpus_busy(void **state)
{
    BEGIN(NODE(6, 1), NODE(6, 1));
    run_t *run = run_to_end(plan_of(2, 400));
    assert_ran_once(run);
    assert_near(run->over_s, 400 * 1.5 / 12, 2);
}

static void they_respect_j_and_the_delay(void **state)
{
    BEGIN(NODE(8, 1));
    run_t *run = run_to_end((plan_t){20, .options.slots = 3, .needs = one_or_two, .work_s = 1});
    assert_int_equal(run->most_running, 3);
    assert_int_equal(run->most_job_slot, 3);
    run = run_to_end((plan_t){5, .options.delay_s = 0.3, .needs = one_or_two, .work_s = 1});
    for (int number = 2; number <= 5; number++)
        assert_near(run->fates[number].first_start_s - run->fates[number - 1].first_start_s, 0.3, 0.01);
}

static void a_large_command_starts_long_before_the_small_ones_run_out(void **state)
{
    BEGIN(NODE(4, 1));
    run_t *run = run_to_end((plan_t){1000, .conduct = is_uneven, .needs = four_for_the_twentieth});
    assert_ran_once(run);
    assert_true(run->fates[20].first_start_s < 6);
}

static void nor_does_it_wait_for_the_end_of_another_run(void **state)
{
    BEGIN(NODE(4, 1), NODE(2, 1));
    run_t *small = world_start((plan_t){5000, .work_s = 0.02});
    world_pass(1);
    run_t *large = run_to_end((plan_t){1, .options.needs.cpus = 4, .work_s = 1});
    assert_true(large->over_s < 4);
    finish(small);
    assert_ran_once(small);
}

static void a_node_that_fails_everything_is_set_aside_and_retries_go_elsewhere(void **state)
{
    BEGIN(NODE(2, 1), NODE(2, 1), NODE(2, 1));
    run_t *run = run_to_end((plan_t){300, .options.tries = 2, .conduct = fails_on_n0, .needs = one_or_two});
    assert_int_equal(run->ledger.counts.succeeded, 300);
    assert_non_null(strstr(run->said, "set n0 aside"));
    assert_true(count_starts(run) < 350);
}

static void a_command_that_fits_only_a_shunned_node_runs_there(void **state)
{
    BEGIN(NODE(4, 1), NODE(2, 1));
    run_t *run =
        run_to_end((plan_t){200, .options.tries = 2, .conduct = fails_on_n0, .needs = four_for_each_tenth});
    assert_settled_once(run);
    assert_int_equal(run->ledger.counts.failed, 20);
}

static void those_that_fit_only_a_lost_node_are_left_out_and_named(void **state)
{
    BEGIN(NODE(4, 1), NODE(2, 1));
    run_t *run = world_start((plan_t){50, .needs = four_for_each_tenth, .work_s = 1});
    world_pass(0.5);
    world_lose_node(0);
    finish(run);
    assert_int_equal(run->ledger.counts.succeeded, 45);
    assert_non_null(strstr(run->said, "command 10 cannot start: it needs 4 CPUs, and there are at most 2"));
}

static void none_starts_that_would_pass_the_jobs_end(void **state)
{
    BEGIN(NODE(2, 1));
    run_t *run = world_start((plan_t){100, .options.needs = {1, .time_s = 10}, .work_s = 1});
    world_pass(0.5);
    farm_set_end(run->farm, clock_now_s() + 15);
    finish(run);
    assert_int_equal(run->ledger.counts.succeeded, 12);
    assert_non_null(strstr(farm_state(run->farm).obstacle, "it may take 0:10, and the job has 0:09 left"));
}

static void a_lent_node_joins_a_run_of_any_kind(void **state)
{
    for (int kind = 0; kind < 3; kind++) {
        BEGIN(NODE(2, 1), LENT(70, 1, 1000), LENT(2, 2, 1000));
        run_t *run = world_start(plan_of(kind, 1000));
        world_pass(2.5);
        world_lend();
        world_pass(1);
        world_lend();
        finish(run);
        assert_ran_once(run);
        assert_true(count_settled_on(run, 1) > 800 && count_settled_on(run, 2) > 10);
    }
}

static void it_gets_no_command_that_would_outlast_it(void **state)
{
    BEGIN(NODE(1, 1), LENT(4, 1, 100));
    run_t *run = world_start((plan_t){100, .needs = an_hour_for_each_tenth, .work_s = 1});
    world_lend();
    finish(run);
    assert_ran_once(run);
    for (int number = 10; number <= 100; number += 10)
        assert_int_equal(run->fates[number].node, 0);

    BEGIN(NODE(1, 1), LENT(1, 1, 15));
    run = world_start((plan_t){30, .options.needs.time_s = 10, .work_s = 1});
    world_lend();
    finish(run);
    assert_ran_once(run);
    assert_int_equal(count_settled_on(run, 1), 5);
}

static void its_loss_or_its_signal_is_none_of_the_runs(void **state)
{
    for (int kind = 0; kind < 3; kind++) {
        BEGIN(NODE(2, 1), LENT(4, 1, 1000));
        plan_t plan = plan_of(kind, 50);
        plan.conduct = is_cut_on_n1;
        run_t *run = world_start(plan);
        world_lend();
        world_pass(3.2);
        world_lose_node(1);
        finish(run);
        assert_settled_once(run);
        assert_int_equal(run->ledger.counts.succeeded, 50);
        assert_false(farm_state(run->farm).has_lost_node);
    }
}

static void a_drained_node_finishes_its_commands_and_may_come_back(void **state)
{
    for (int kind = 0; kind < 3; kind++) {
        BEGIN(NODE(2, 1), NODE(2, 1));
        run_t *run = world_start(plan_of(kind, 60));
        world_pass(2.5);
        world_set_closed(1, true);
        world_pass(5);
        world_set_closed(1, false);
        finish(run);
        assert_ran_once(run);
        uint32_t later = 0;
        for (const fate_t *fate = run->fates + 1; fate <= run->fates + 60; fate++) {
            assert_false(fate->node == 1 && fate->first_start_s > 2.5 && fate->first_start_s < 7.5);
            later += fate->node == 1 && fate->first_start_s > 7.5;
        }
        assert_true(later > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(as_many_run_at_once_as_fit),
        cmocka_unit_test(the_end_game_holds_for_equal_needs),
        cmocka_unit_test(the_end_game_holds_for_unlike_needs),
        cmocka_unit_test(a_slow_node_works_until_the_end_game),
        cmocka_unit_test(a_command_with_a_long_time_waits_for_a_fast_node),
        cmocka_unit_test(unlike_commands_that_sleep_use_a_slow_node),
        cmocka_unit_test(so_do_those_whose_fast_node_another_run_has),
        cmocka_unit_test(an_unlike_command_behind_an_owner_moves_if_it_fits_elsewhere),
        cmocka_unit_test(unlike_commands_keep_the_cpus_busy),
        cmocka_unit_test(they_respect_j_and_the_delay),
        cmocka_unit_test(a_large_command_starts_long_before_the_small_ones_run_out),
        cmocka_unit_test(nor_does_it_wait_for_the_end_of_another_run),
        cmocka_unit_test(a_node_that_fails_everything_is_set_aside_and_retries_go_elsewhere),
        cmocka_unit_test(a_command_that_fits_only_a_shunned_node_runs_there),
        cmocka_unit_test(those_that_fit_only_a_lost_node_are_left_out_and_named),
        cmocka_unit_test(none_starts_that_would_pass_the_jobs_end),
        cmocka_unit_test(a_lent_node_joins_a_run_of_any_kind),
        cmocka_unit_test(it_gets_no_command_that_would_outlast_it),
        cmocka_unit_test(its_loss_or_its_signal_is_none_of_the_runs),
        cmocka_unit_test(a_drained_node_finishes_its_commands_and_may_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
