// SPDX-License-Identifier: GPL-2.0-or-later
// Whole programs: both halves of the collective service, with the test as the ranks.
#include "fake_ranks.h"

enum {
    ITEMS = 2000
};

static const report_t *expect_end(bool fails)
{
    bool has_failed;
    const report_t *report = fake_end(&has_failed);
    assert_int_equal(has_failed, fails);
    return report;
}

static void a_program_runs_one_work_after_another(void **state)
{
    OPEN_PROGRAM(2, 2);
    ranks_call(LOOP(ITEMS));
    assert_int_equal(ranks_finish(), sum_of_loop(ITEMS));
    ranks_call(POOL());
    rank_seed(3, 5);
    assert_int_equal(ranks_finish(), sum_of_tree(5));
    ranks_call(CALL(WIRE_CALL_FINALIZE));
    fake_pass(2);
    assert_int_equal(fake_timers(), 0);
    const report_t *report = expect_end(false);
    assert_int_equal(report->nodes[0].items + report->nodes[1].items, ITEMS + sum_of_tree(5));
    assert_null(report->problem);
}

static void ranks_that_disagree_fail_everywhere(void **state)
{
    OPEN_PROGRAM(2, 2);
    rank_enter(2, LOOP(5));
    rank_enter(3, POOL());
    ranks_expect_failure("ranks disagree");
    assert_contains(expect_end(true)->problem, "the work is incomplete: ranks disagree");
}

static void a_rank_that_has_exited_fails_a_program_that_opens_later(void **state)
{
    OPEN(2, 1);
    fake_exit(1);
    rank_open(0);
    assert_contains(HEAR(ranks[0].link, refusal)->reason, "rank 1 on n1 ended");
}

static void exits_and_losses_do_not_fail_a_step_without_a_program(void **state)
{
    OPEN(3, 1);
    fake_exit(1);
    fake_leave(1);
    fake_lose(2, false);
    assert_null(expect_end(false)->problem);
}

static void exits_after_finalize_are_no_failure(void **state)
{
    OPEN_PROGRAM(2, 1);
    ranks_call(CALL(WIRE_CALL_FINALIZE));
    for (uint32_t rank = 0; rank < 2; rank++) {
        fake_exit(rank);
        fake_leave(rank);
    }
    expect_end(false);
}

static void a_rank_that_exits_without_finalize_fails_the_others(void **state)
{
    OPEN_PROGRAM(2, 1);
    rank_kill(1);
    rank_enter(0, CALL(WIRE_CALL_FINALIZE));
    ranks_expect_failure("rank 1 on n1 died, and no DWM_REPEATABLE work made up for it");
}

static void a_step_that_ends_inside_a_program_has_failed(void **state)
{
    OPEN_PROGRAM(2, 1);
    assert_contains(expect_end(true)->problem, "before its program called dwm_finalize");
}

static void the_death_of_all_tasks_fails_even_repeatable_work(void **state)
{
    OPEN_PROGRAM(2, 1);
    ranks_call(LOOP(ITEMS, .flags = WIRE_REPEATABLE));
    rank_kill(0);
    rank_kill(1);
    assert_contains(expect_end(true)->problem, "rank 0 on n0 died, and no task is left");
}

static void a_loss_that_was_made_good_is_reported_and_rules_out_a_later_program(void **state)
{
    OPEN_PROGRAM(2, 2);
    ranks_call(LOOP(ITEMS, .flags = WIRE_REPEATABLE));
    ranks_work(3);
    rank_kill(0);
    assert_int_equal(ranks_finish(), sum_of_loop(ITEMS));
    assert_int_equal(ranks_call(CALL(WIRE_CALL_FINALIZE))->leader, 1);
    assert_contains(expect_end(false)->recovered, "rank 0 on n0 died");
    rank_open(2);
    HEAR(ranks[2].link, refusal);
}

static void a_bound_reaches_every_task_and_ends_with_its_work(void **state)
{
    OPEN_PROGRAM(2, 1);
    ranks_call(LOOP(ITEMS, .flags = WIRE_HAS_BOUND));
    ranks[1].frames += 2;
    SAY(ranks[1].link, work_bound, 7.0);
    SAY(ranks[1].link, work_bound, 9.0);
    assert_near(ranks[0].deque.shared->bound, 7, 0);
    ranks_finish();
    ranks_call(LOOP(ITEMS, .flags = WIRE_HAS_BOUND));
    assert_true(isinf(ranks[0].deque.shared->bound));
}

static void results_wait_for_a_slow_rank_0_without_piling_up(void **state)
{
    enum {
        RESULTS = 100
    };
    static const char DATA[64 << 10];
    OPEN_PROGRAM(2, 1, .memory_mib = 1);
    ranks_call(LOOP(ITEMS));
    link_pause(ranks[0].link, true);
    for (int i = 0; i < RESULTS; i++)
        SAY(ranks[1].link, work_result, 1, .data = {DATA, sizeof DATA});
    unsigned early = COUNT(ranks[0].link, work_result);
    assert_in_range(early, 1, (1 << 20) / sizeof DATA);
    link_pause(ranks[0].link, false);
    fake_settle();
    assert_int_equal(early + COUNT(ranks[0].link, work_result), RESULTS);
}

static void nodes_rest_for_their_owners_unless_none_would_be_left(void **state)
{
    OPEN_PROGRAM(2, 1, .is_shared = true);
    ranks_call(LOOP(ITEMS));
    fake_outside.owners[1] = WIRE_OWNER_BUSY;
    fake_pass(1);
    assert_true(ranks[1].deque.shared->rest);
    assert_false(ranks[0].deque.shared->rest);
    fake_outside.owners[0] = WIRE_OWNER_BUSY;
    fake_pass(1);
    assert_false(ranks[0].deque.shared->rest || ranks[1].deque.shared->rest);
    assert_int_equal(ranks_finish(), sum_of_loop(ITEMS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_runs_one_work_after_another),
        cmocka_unit_test(ranks_that_disagree_fail_everywhere),
        cmocka_unit_test(a_rank_that_has_exited_fails_a_program_that_opens_later),
        cmocka_unit_test(exits_and_losses_do_not_fail_a_step_without_a_program),
        cmocka_unit_test(exits_after_finalize_are_no_failure),
        cmocka_unit_test(a_rank_that_exits_without_finalize_fails_the_others),
        cmocka_unit_test(a_step_that_ends_inside_a_program_has_failed),
        cmocka_unit_test(the_death_of_all_tasks_fails_even_repeatable_work),
        cmocka_unit_test(a_loss_that_was_made_good_is_reported_and_rules_out_a_later_program),
        cmocka_unit_test(a_bound_reaches_every_task_and_ends_with_its_work),
        cmocka_unit_test(results_wait_for_a_slow_rank_0_without_piling_up),
        cmocka_unit_test(nodes_rest_for_their_owners_unless_none_would_be_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
