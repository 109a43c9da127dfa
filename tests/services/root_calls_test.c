// SPDX-License-Identifier: GPL-2.0-or-later
// collective/root/calls.c, with the test as three nodes of one task each.
#include "fake_ranks.h"

enum {
    NODES = 3
};

static void enter(uint32_t id, wire_call_t call)
{
    call.leader = id;
    fake_say(fake_nodes_end(id), (message_t){&program_enter_type, &call});
}

static bool is_present(uint32_t id)
{
    return !fake_is_cut(fake_nodes_end(id));
}

static void enter_all(wire_call_t call)
{
    for (uint32_t id = 0; id < NODES; id++)
        if (is_present(id))
            enter(id, call);
}

static const program_release_t *expect_release(void)
{
    const program_release_t *release = NULL;
    for (uint32_t id = 0; id < NODES; id++)
        if (is_present(id))
            release = HEAR(fake_nodes_end(id), program_release);
    return release;
}

static const program_release_t *call_all(wire_call_t call)
{
    enter_all(call);
    return expect_release();
}

static void expect_failure(const char *words)
{
    for (uint32_t id = 0; id < NODES; id++) {
        if (!is_present(id))
            continue;
        const refusal_t *refusal = HEAR(fake_nodes_end(id), refusal);
        assert_contains(refusal->reason, words);
        assert_true(refusal->user_knows);
        assert_null(TAKE(fake_nodes_end(id), program_release));
    }
}

static void open_step(void)
{
    OPEN(NODES, 1, .halves = FAKE_ROOT_ALONE);
    SAY(fake_nodes_end(0), program_open);
}

static void open_program(void)
{
    open_step();
    call_all(CALL(WIRE_CALL_INIT));
}

static void run_empty_loop(uint32_t flags)
{
    call_all(LOOP(0, .flags = flags));
    call_all(CALL(WIRE_CALL_END));
}

static void nobody_goes_on_until_all_have_entered(void **state)
{
    open_step();
    enter(2, CALL(WIRE_CALL_INIT));
    enter(0, CALL(WIRE_CALL_INIT));
    assert_null(TAKE(fake_nodes_end(0), program_release));
    enter(1, CALL(WIRE_CALL_INIT));
    assert_int_equal(expect_release()->leader, 0);
}

static void init_names_each_nodes_lower_peers(void **state)
{
    open_step();
    enter_all(CALL(WIRE_CALL_INIT));
    assert_int_equal(HEAR(fake_nodes_end(0), program_release)->answer.size, 0);
    wire_reader_t peers = bytes_reader(HEAR(fake_nodes_end(2), program_release)->answer);
    program_peer_t peer;
    assert_true(message_next(&peers, &program_peer_type, &peer));
    assert_int_equal(peer.first_rank, 0);
    assert_int_equal(peers.left, 0);
}

static void only_the_first_program_uses_pmix(void **state)
{
    open_step();
    assert_int_equal(call_all(CALL(WIRE_CALL_INIT))->marks, 0);
    call_all(CALL(WIRE_CALL_FINALIZE));
    assert_int_equal(call_all(CALL(WIRE_CALL_INIT))->marks, WIRE_LACKS_PMIX);
}

static void one_nodes_mark_holds_for_all(void **state)
{
    open_step();
    enter(0, CALL(WIRE_CALL_INIT));
    enter(1, CALL(WIRE_CALL_INIT, .marks = WIRE_LACKS_PMIX));
    enter(2, CALL(WIRE_CALL_INIT));
    assert_int_equal(expect_release()->marks, WIRE_LACKS_PMIX);
}

static void nodes_that_disagree_fail_without_waiting_for_the_rest(void **state)
{
    open_program();
    enter(0, LOOP(10));
    enter(1, LOOP(11));
    expect_failure("one called dwm_loop_begin(0, 10, 0), another dwm_loop_begin(0, 11, 0)");
    enter(2, LOOP(10));
    assert_null(TAKE(fake_nodes_end(2), program_release));
}

static void nodes_must_agree_on_the_reductions(void **state)
{
    open_program();
    enter(0, LOOP(10));
    enter(1, CALL(WIRE_CALL_LOOP, .second = 10));
    expect_failure("disagree about the reductions");
}

static void a_node_that_enters_twice_is_cut_off(void **state)
{
    open_program();
    enter(1, LOOP(10));
    enter(1, LOOP(10));
    assert_false(is_present(1));
}

static void an_end_outside_a_work_is_refused(void **state)
{
    open_program();
    enter(1, CALL(WIRE_CALL_END));
    assert_false(is_present(1));
}

static void the_end_adds_up_the_values_and_gives_the_lowest_bound(void **state)
{
    open_program();
    call_all(LOOP(0));
    for (int64_t id = 0, value = 10; id < NODES; id++, value *= 10) {
        SAY(fake_nodes_end(id), work_tally, .values = {&value, sizeof value});
        SAY(fake_nodes_end(id), work_bound, id == 1 ? 2.0 : 5.0);
    }
    const program_release_t *release = call_all(CALL(WIRE_CALL_END));
    assert_int_equal(sum_of(release), 1110);
    assert_near(release->bound, 2, 0);
}

static void a_cancellation_outlives_the_node_that_made_it(void **state)
{
    open_program();
    call_all(LOOP(100, .flags = WIRE_REPEATABLE));
    SAY(fake_nodes_end(1), work_cancel);
    fake_lose(1, false);
    assert_int_equal(COUNT(fake_nodes_end(0), work_stop), 1);
    assert_true(call_all(CALL(WIRE_CALL_END))->marks & WIRE_CANCELS);
}

static void a_cancellation_belongs_to_one_work(void **state)
{
    open_program();
    call_all(LOOP(100));
    SAY(fake_nodes_end(1), work_cancel);
    call_all(CALL(WIRE_CALL_END));
    call_all(LOOP(0));
    assert_false(call_all(CALL(WIRE_CALL_END))->marks & WIRE_CANCELS);
}

static void the_loss_of_the_last_node_to_enter_releases_a_repeatable_loop(void **state)
{
    open_program();
    enter(1, LOOP(0, .flags = WIRE_REPEATABLE));
    enter(2, LOOP(0, .flags = WIRE_REPEATABLE));
    fake_lose(0, true);
    assert_int_equal(expect_release()->leader, 1);
}

static void a_node_that_is_lost_inside_a_call_does_not_stand_for_another(void **state)
{
    open_program();
    enter(0, LOOP(0, .flags = WIRE_REPEATABLE));
    enter(1, LOOP(0, .flags = WIRE_REPEATABLE));
    fake_lose(1, false);
    assert_null(TAKE(fake_nodes_end(0), program_release));
    enter(2, LOOP(0, .flags = WIRE_REPEATABLE));
    expect_release();
}

static void a_node_lost_inside_plain_work_fails_it_at_once(void **state)
{
    open_program();
    call_all(LOOP(100));
    fake_lose(2, false);
    expect_failure("lost the broker on n2 (it closed the connection), and the work is not DWM_REPEATABLE");
}

static void a_node_lost_between_works_fails_the_next_plain_one(void **state)
{
    open_program();
    fake_lose(2, false);
    run_empty_loop(WIRE_REPEATABLE);
    enter(0, LOOP(100));
    expect_failure("the work is not DWM_REPEATABLE");
}

static void a_node_lost_after_plain_work_fails_the_finalize(void **state)
{
    open_program();
    run_empty_loop(0);
    fake_lose(2, false);
    enter_all(CALL(WIRE_CALL_FINALIZE));
    expect_failure("no DWM_REPEATABLE work made up for it");
}

static void the_leader_must_outlive_the_last_work(void **state)
{
    open_program();
    run_empty_loop(WIRE_REPEATABLE);
    fake_lose(0, false);
    enter_all(CALL(WIRE_CALL_FINALIZE));
    expect_failure("the leader, lost after the work");
}

static void a_node_lost_before_init_fails_the_program(void **state)
{
    open_step();
    enter(0, CALL(WIRE_CALL_INIT));
    fake_lose(2, false);
    expect_failure("lost the broker on n2");
}

static void a_broadcast_from_a_lost_node_fails_once_all_are_in(void **state)
{
    open_program();
    fake_lose(2, false);
    enter_all(CALL(WIRE_CALL_BCAST, .first = 8, .second = 2));
    expect_failure("a broadcast was to come from a lost rank");
}

static void a_node_that_joins_a_failed_program_hears_why(void **state)
{
    OPEN(NODES, 1, .halves = FAKE_ROOT_ALONE, .joins_late = true);
    fake_join(0);
    SAY(fake_nodes_end(0), program_open);
    fake_trouble("only 1 of 3 nodes have a broker");
    fake_join(1);
    assert_contains(HEAR(fake_nodes_end(1), refusal)->reason, "only 1 of 3");
}

static void a_root_that_a_task_has_started_does_not_wait_for_ever(void **state)
{
    OPEN(NODES, 1, .halves = FAKE_ROOT_ALONE, .starter = LAUNCH_BY_TASK);
    SAY(fake_nodes_end(0), program_open);
    enter(0, CALL(WIRE_CALL_INIT));
    fake_pass(60);
    expect_failure("inside dwm_init");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nobody_goes_on_until_all_have_entered),
        cmocka_unit_test(init_names_each_nodes_lower_peers),
        cmocka_unit_test(only_the_first_program_uses_pmix),
        cmocka_unit_test(one_nodes_mark_holds_for_all),
        cmocka_unit_test(nodes_that_disagree_fail_without_waiting_for_the_rest),
        cmocka_unit_test(nodes_must_agree_on_the_reductions),
        cmocka_unit_test(a_node_that_enters_twice_is_cut_off),
        cmocka_unit_test(an_end_outside_a_work_is_refused),
        cmocka_unit_test(the_end_adds_up_the_values_and_gives_the_lowest_bound),
        cmocka_unit_test(a_cancellation_outlives_the_node_that_made_it),
        cmocka_unit_test(a_cancellation_belongs_to_one_work),
        cmocka_unit_test(the_loss_of_the_last_node_to_enter_releases_a_repeatable_loop),
        cmocka_unit_test(a_node_that_is_lost_inside_a_call_does_not_stand_for_another),
        cmocka_unit_test(a_node_lost_inside_plain_work_fails_it_at_once),
        cmocka_unit_test(a_node_lost_between_works_fails_the_next_plain_one),
        cmocka_unit_test(a_node_lost_after_plain_work_fails_the_finalize),
        cmocka_unit_test(the_leader_must_outlive_the_last_work),
        cmocka_unit_test(a_node_lost_before_init_fails_the_program),
        cmocka_unit_test(a_broadcast_from_a_lost_node_fails_once_all_are_in),
        cmocka_unit_test(a_node_that_joins_a_failed_program_hears_why),
        cmocka_unit_test(a_root_that_a_task_has_started_does_not_wait_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
