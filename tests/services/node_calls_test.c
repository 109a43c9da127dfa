// SPDX-License-Identifier: GPL-2.0-or-later
// collective/node/calls.c, with the test as the root of one node with three tasks.
#include "fake_ranks.h"

enum {
    TASKS = 3
};

static link_t *root(void)
{
    return fake_roots_end(0);
}

static void open_step(void)
{
    OPEN(1, TASKS, .halves = FAKE_NODES_ALONE);
    for (uint32_t rank = 0; rank < TASKS; rank++)
        ranks[rank].link = NULL;
}

static void release(wire_call_kind_t kind)
{
    assert_int_equal(HEAR(root(), program_enter)->kind, kind);
    SAY(root(), program_release);
    for (uint32_t rank = 0; rank < TASKS; rank++)
        if (ranks[rank].link)
            HEAR(ranks[rank].link, program_release);
}

static void open_program(void)
{
    open_step();
    for (uint32_t rank = 0; rank < TASKS; rank++)
        rank_open(rank);
    release(WIRE_CALL_INIT);
}

static void call_all(wire_call_t call)
{
    for (uint32_t rank = 0; rank < TASKS; rank++)
        rank_enter(rank, call);
    release(call.kind);
}

static void the_tasks_calls_go_to_the_root_as_one(void **state)
{
    open_program();
    assert_int_equal(COUNT(root(), program_open), 1);
    rank_enter(2, LOOP(9, .least_items = 4));
    rank_enter(0, LOOP(9, .marks = WIRE_GATHERS));
    assert_null(TAKE(root(), program_enter));
    rank_enter(1, LOOP(9, .least_items = 2));
    const program_enter_t *call = HEAR(root(), program_enter);
    assert_int_equal(call->second, 9);
    assert_int_equal(call->marks, WIRE_GATHERS);
    assert_int_equal(call->least_items, 6);
    assert_null(TAKE(root(), program_enter));
}

static void tasks_that_disagree_are_named_to_the_root(void **state)
{
    open_program();
    rank_enter(0, LOOP(9));
    rank_enter(1, CALL(WIRE_CALL_FINALIZE));
    assert_contains(HEAR(root(), program_trouble)->reason,
                    "one called dwm_loop_begin(0, 9, 0), another dwm_finalize");
    SAY(root(), refusal, true, "ranks disagree");
    ranks_expect_failure("ranks disagree");
}

static void a_rank_that_exits_before_init_is_trouble(void **state)
{
    open_step();
    rank_open(0);
    fake_exit(2);
    assert_string_equal(HEAR(root(), program_trouble)->reason,
                        "rank 2 on n0 ended before the program had finished");
}

static void a_rank_that_dies_inside_init_is_trouble(void **state)
{
    open_step();
    rank_open(1);
    rank_kill(1);
    assert_contains(HEAR(root(), program_trouble)->reason, "rank 1 on n0 ended");
}

static void the_death_of_the_last_task_to_enter_completes_the_call(void **state)
{
    open_program();
    rank_enter(1, LOOP(9));
    rank_enter(2, LOOP(9));
    rank_kill(0);
    assert_int_equal(HEAR(root(), program_loss)->rank, 0);
    assert_int_equal(HEAR(root(), program_enter)->leader, 1);
}

static void a_task_that_dies_inside_a_call_does_not_stand_for_another(void **state)
{
    open_program();
    rank_enter(0, LOOP(9));
    rank_enter(1, LOOP(9));
    rank_kill(1);
    assert_null(TAKE(root(), program_enter));
    rank_enter(2, LOOP(9));
    release(WIRE_CALL_LOOP);
}

static void a_death_after_the_call_has_gone_does_not_send_it_again(void **state)
{
    open_program();
    for (uint32_t rank = 0; rank < TASKS; rank++)
        rank_enter(rank, LOOP(9));
    rank_kill(1);
    release(WIRE_CALL_LOOP);
    assert_null(TAKE(root(), program_enter));
}

static void a_node_without_tasks_retires_and_ignores_a_late_release(void **state)
{
    open_program();
    for (uint32_t rank = 0; rank < TASKS; rank++)
        rank_enter(rank, LOOP(9));
    for (uint32_t rank = 0; rank < TASKS; rank++)
        rank_kill(rank);
    assert_int_equal(COUNT(root(), program_loss), TASKS);
    assert_int_equal(COUNT(root(), program_retire), 1);
    SAY(root(), program_release);
    assert_false(fake_is_cut(root()));
    assert_false(fake_node_is_busy(0));
}

static void a_message_out_of_place_costs_only_its_task(void **state)
{
    const wire_call_t end = CALL(WIRE_CALL_END), unknown = CALL(WIRE_CALL_COUNT);
    const message_t messages[] = {{&program_enter_type, &end},
                                  {&program_enter_type, &unknown},
                                  MSG(program_open),
                                  MSG(work_wait),
                                  MSG(work_result),
                                  MSG(work_bound),
                                  MSG(work_stop)};
    for (size_t i = 0; i < sizeof messages / sizeof *messages; i++) {
        open_program();
        fake_say(ranks[1].link, messages[i]);
        assert_true(fake_is_cut(ranks[1].link));
        assert_int_equal(HEAR(root(), program_loss)->rank, 1);
        assert_false(fake_is_cut(ranks[0].link) || fake_is_cut(root()));
    }
}

static void a_task_that_enters_twice_is_lost(void **state)
{
    open_program();
    rank_enter(1, LOOP(9));
    rank_enter(1, LOOP(9));
    assert_int_equal(HEAR(root(), program_loss)->rank, 1);
    assert_null(TAKE(root(), program_enter));
}

static void a_call_before_init_is_refused(void **state)
{
    open_step();
    link_t *task = fake_task(0, 0);
    fake_say(task, (message_t){&program_enter_type, &LOOP(9)});
    assert_true(fake_is_cut(task));
}

static void a_release_that_nobody_awaits_is_refused(void **state)
{
    open_program();
    SAY(root(), program_release);
    assert_true(fake_is_cut(root()));
}

static void an_early_end_cancels_the_work_and_wakes_the_others(void **state)
{
    open_program();
    call_all(LOOP(9));
    assert_false(rank_next(1));
    rank_end(0);
    HEAR(root(), work_cancel);
    assert_true(HEAR(ranks[1].link, work_wake)->is_over);
    assert_true(ranks[2].deque.shared->stop);
}

static void finalize_lets_the_tasks_go_and_a_later_program_in(void **state)
{
    open_program();
    call_all(CALL(WIRE_CALL_FINALIZE));
    assert_true(fake_is_cut(ranks[0].link));
    assert_false(fake_node_is_busy(0));
    assert_int_equal(fake_timers(), 0);
    for (uint32_t rank = 0; rank < TASKS; rank++)
        rank_open(rank);
    release(WIRE_CALL_INIT);
    assert_null(TAKE(root(), program_trouble));
}

static void a_new_program_cannot_take_a_dead_tasks_place(void **state)
{
    open_program();
    rank_kill(1);
    rank_open(1);
    assert_contains(HEAR(ranks[1].link, refusal)->reason, "another program");
    assert_true(fake_is_cut(ranks[1].link));
}

static void the_roots_loss_fails_the_tasks_and_those_that_come_later(void **state)
{
    open_step();
    rank_open(0);
    fake_lose_root(0, "the root has gone");
    assert_false(HEAR(ranks[0].link, refusal)->user_knows);
    rank_open(1);
    assert_string_equal(HEAR(ranks[1].link, refusal)->reason, "the root has gone");
}

static void what_tasks_say_after_a_failure_is_ignored(void **state)
{
    open_program();
    call_all(LOOP(9));
    SAY(root(), refusal, true, "it failed");
    SAY(ranks[0].link, work_result);
    SAY(ranks[0].link, work_ring);
    SAY(ranks[0].link, work_wait);
    rank_end(1);
    rank_kill(2);
    assert_false(fake_is_cut(ranks[0].link) || fake_is_cut(ranks[1].link));
    assert_null(TAKE(root(), work_result));
    assert_null(TAKE(root(), program_enter));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tasks_calls_go_to_the_root_as_one),
        cmocka_unit_test(tasks_that_disagree_are_named_to_the_root),
        cmocka_unit_test(a_rank_that_exits_before_init_is_trouble),
        cmocka_unit_test(a_rank_that_dies_inside_init_is_trouble),
        cmocka_unit_test(the_death_of_the_last_task_to_enter_completes_the_call),
        cmocka_unit_test(a_task_that_dies_inside_a_call_does_not_stand_for_another),
        cmocka_unit_test(a_death_after_the_call_has_gone_does_not_send_it_again),
        cmocka_unit_test(a_node_without_tasks_retires_and_ignores_a_late_release),
        cmocka_unit_test(a_message_out_of_place_costs_only_its_task),
        cmocka_unit_test(a_task_that_enters_twice_is_lost),
        cmocka_unit_test(a_call_before_init_is_refused),
        cmocka_unit_test(a_release_that_nobody_awaits_is_refused),
        cmocka_unit_test(an_early_end_cancels_the_work_and_wakes_the_others),
        cmocka_unit_test(finalize_lets_the_tasks_go_and_a_later_program_in),
        cmocka_unit_test(a_new_program_cannot_take_a_dead_tasks_place),
        cmocka_unit_test(the_roots_loss_fails_the_tasks_and_those_that_come_later),
        cmocka_unit_test(what_tasks_say_after_a_failure_is_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
