// SPDX-License-Identifier: GPL-2.0-or-later
#include "fake_ranks.h"
#include "services/pool/messages.h"

enum {
    DEPTH = 8,
    FEW_LINKS = 5, // too few for a mesh
};

#define GATHERED_POOL POOL(.flags = WIRE_REPEATABLE, .marks = WIRE_GATHERS)

static void begin_tree(wire_call_t call, uint32_t seeder, unsigned turns)
{
    ranks_call(call);
    rank_seed(seeder, DEPTH);
    ranks_work(turns);
}

static void expect_every_packet_once(void)
{
    assert_int_equal(ranks_finish(), sum_of_tree(DEPTH));
    assert_int_equal(COUNT(ranks[0].link, work_result), sum_of_tree(DEPTH));
}

static void one_seed_spreads_to_every_rank(void **state)
{
    for (uint32_t nodes = 1; nodes <= 5; nodes++) {
        OPEN_PROGRAM(nodes, 2);
        begin_tree(POOL(.marks = WIRE_GATHERS), 2 * nodes - 1, 0);
        expect_every_packet_once();
        for (uint32_t rank = 0; rank < 2 * nodes; rank++)
            assert_true(ranks[rank].packets > 0);
    }
}

static void under_a_cap_on_connections_packets_go_through_the_root(void **state)
{
    OPEN_PROGRAM(4, 1, .connections = FEW_LINKS);
    begin_tree(GATHERED_POOL, 1, 0);
    expect_every_packet_once();
    assert_null(fake_outside.call);
    for (uint32_t rank = 0; rank < 4; rank++)
        assert_true(ranks[rank].packets > 0);
}

static void an_empty_pool_ends_and_later_ones_are_whole(void **state)
{
    OPEN_PROGRAM(3, 1);
    ranks_call(POOL());
    assert_int_equal(ranks_finish(), 0);
    for (uint32_t seeder = 0; seeder < 3; seeder++) {
        begin_tree(GATHERED_POOL, seeder, 0);
        expect_every_packet_once();
    }
}

static void a_cancelled_pool_leaves_nothing_to_the_next(void **state)
{
    OPEN_PROGRAM(3, 2);
    begin_tree(POOL(), 0, 10);
    rank_end(0);
    assert_in_range(ranks_finish(), 1, sum_of_tree(DEPTH) - 1);
    begin_tree(GATHERED_POOL, 5, 0);
    expect_every_packet_once();
}

static void a_pool_does_not_end_while_packets_are_on_their_way(void **state)
{
    OPEN_PROGRAM(2, 1);
    begin_tree(GATHERED_POOL, 1, 0);
    link_pause(fake_outside.call, true);
    ranks_work(2000);
    assert_true(ranks[0].waits && ranks[1].waits);
    assert_false(ranks[0].is_over || ranks[1].is_over);
    link_pause(fake_outside.call, false);
    expect_every_packet_once();
}

static void a_dead_tasks_packets_are_done_by_its_neighbour(void **state)
{
    for (unsigned turns = 1; turns < 10; turns++) {
        OPEN_PROGRAM(2, 2);
        begin_tree(GATHERED_POOL, 3, turns);
        rank_kill(3);
        expect_every_packet_once();
    }
}

static void a_node_whose_tasks_all_die_passes_its_packets_on(void **state)
{
    for (unsigned turns = 1; turns < 10; turns++) {
        OPEN_PROGRAM(3, 1, .connections = turns % 2 ? FEW_LINKS : 0);
        begin_tree(GATHERED_POOL, 1, turns);
        rank_kill(1);
        fake_leave(1);
        expect_every_packet_once();
    }
}

static void two_peers_can_part_at_once(void **state)
{
    OPEN_PROGRAM(4, 1);
    begin_tree(GATHERED_POOL, 3, 10);
    link_close(ranks[2].link);
    ranks[2].link = NULL;
    rank_kill(3);
    expect_every_packet_once();
}

static void a_death_before_the_seeds_are_put_fails_the_pool(void **state)
{
    OPEN_PROGRAM(2, 2);
    begin_tree(GATHERED_POOL, 0, 0);
    rank_kill(3);
    ranks_expect_failure("it may not have put all its seeds");
}

static void a_lost_node_fails_even_a_repeatable_pool(void **state)
{
    OPEN_PROGRAM(3, 1);
    begin_tree(GATHERED_POOL, 0, 5);
    fake_lose(2, true);
    ranks_expect_failure("a pool cannot do without a node's packets");
}

static void a_packet_that_kills_task_after_task_is_named(void **state)
{
    OPEN_PROGRAM(2, 2);
    ranks_call(POOL(.flags = WIRE_REPEATABLE));
    rank_seed(3, 1);
    for (int turn = 0, deaths = 0; deaths < 3; turn++) {
        assert_true(turn < 10000);
        if (ranks[turn % 4].link && rank_next(turn % 4)) {
            rank_kill(turn % 4);
            deaths++;
        }
        fake_pass(0.01);
    }
    ranks_expect_failure("3 tasks died in the same packet, of 16 bytes");
}

static void peers_that_cannot_link_up_fail_a_pool_but_not_a_loop(void **state)
{
    OPEN_PROGRAM(2, 1);
    fake_outside.has_firewall = true;
    ranks_call(LOOP(10));
    assert_int_equal(ranks_finish(), sum_of_loop(10));
    rank_enter(0, POOL());
    rank_enter(1, POOL());
    ranks_expect_failure("n1 cannot reach another node's broker at n0");
}

static void a_broken_link_between_peers_fails_the_pool(void **state)
{
    OPEN_PROGRAM(2, 1);
    begin_tree(GATHERED_POOL, 0, 5);
    fake_hang_up(fake_outside.call);
    ranks_expect_failure("lost its link to another node's broker");
}

static void endpoints_from_pmix_spare_the_root_the_question(void **state)
{
    for (int has_pmix = 0; has_pmix < 2; has_pmix++) {
        OPEN_PROGRAM(2, 1);
        if (has_pmix)
            SAY(ranks[1].link, mesh_endpoint, 0, "n0");
        ranks_call(POOL());
        ranks_finish();
        ranks_call(CALL(WIRE_CALL_FINALIZE));
        bool has_failed;
        assert_string_equal(fake_end(&has_failed)->wireup, has_pmix ? "pmix" : "root");
    }
}

static void an_endpoint_for_a_peer_that_does_not_exist_is_refused(void **state)
{
    OPEN_PROGRAM(2, 1);
    SAY(ranks[1].link, mesh_endpoint, UINT8_MAX, "n0");
    assert_true(fake_is_cut(ranks[1].link));
}

static void the_packets_of_a_resting_node_are_done_elsewhere(void **state)
{
    OPEN_PROGRAM(3, 1, .is_shared = true);
    begin_tree(GATHERED_POOL, 1, 6);
    assert_true(ranks[1].deque.shared->count > 0);
    uint64_t packets = ranks[1].packets;
    fake_outside.owners[1] = WIRE_OWNER_BUSY;
    fake_pass(1);
    expect_every_packet_once();
    assert_int_equal(ranks[1].packets, packets + 1);
}

static void producers_that_all_wait_for_room_get_more(void **state)
{
    OPEN_PROGRAM(2, 1);
    ranks_call(POOL());
    for (uint32_t rank = 0; rank < 2; rank++) {
        rank_seed(rank, 0);
        ranks[rank].deque.shared->room_bytes = 1;
        assert_null(TAKE(ranks[0].link, work_wake));
        SAY(ranks[rank].link, work_wait, WAIT_FOR_ROOM);
    }
    for (uint32_t rank = 0; rank < 2; rank++)
        assert_false(HEAR(ranks[rank].link, work_wake)->is_over);
    assert_int_equal(ranks_finish(), 2);
}

static void packets_do_not_circle_while_the_only_task_is_in_a_revoked_one(void **state)
{
    OPEN_PROGRAM(2, 1, .is_shared = true, .connections = FEW_LINKS);
    ranks_call(GATHERED_POOL);
    rank_seed(0, 0);
    assert_true(rank_next(0));
    assert_false(rank_next(1));
    fake_outside.owners[0] = WIRE_OWNER_BUSY;
    fake_pass(60);
    assert_true(ranks[0].deque.shared->is_revoked);
    rank_kill(1);
    assert_int_equal(ranks_finish(), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_seed_spreads_to_every_rank),
        cmocka_unit_test(under_a_cap_on_connections_packets_go_through_the_root),
        cmocka_unit_test(an_empty_pool_ends_and_later_ones_are_whole),
        cmocka_unit_test(a_cancelled_pool_leaves_nothing_to_the_next),
        cmocka_unit_test(a_pool_does_not_end_while_packets_are_on_their_way),
        cmocka_unit_test(a_dead_tasks_packets_are_done_by_its_neighbour),
        cmocka_unit_test(a_node_whose_tasks_all_die_passes_its_packets_on),
        cmocka_unit_test(two_peers_can_part_at_once),
        cmocka_unit_test(a_death_before_the_seeds_are_put_fails_the_pool),
        cmocka_unit_test(a_lost_node_fails_even_a_repeatable_pool),
        cmocka_unit_test(a_packet_that_kills_task_after_task_is_named),
        cmocka_unit_test(peers_that_cannot_link_up_fail_a_pool_but_not_a_loop),
        cmocka_unit_test(a_broken_link_between_peers_fails_the_pool),
        cmocka_unit_test(endpoints_from_pmix_spare_the_root_the_question),
        cmocka_unit_test(an_endpoint_for_a_peer_that_does_not_exist_is_refused),
        cmocka_unit_test(the_packets_of_a_resting_node_are_done_elsewhere),
        cmocka_unit_test(producers_that_all_wait_for_room_get_more),
        cmocka_unit_test(packets_do_not_circle_while_the_only_task_is_in_a_revoked_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
