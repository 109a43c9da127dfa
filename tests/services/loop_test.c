// SPDX-License-Identifier: GPL-2.0-or-later
#include "fake_ranks.h"
#include "services/loop/messages.h"

enum {
    ITEMS = 3000
};

#define GATHERED_LOOP LOOP(ITEMS, .flags = WIRE_REPEATABLE, .marks = WIRE_GATHERS)

static void expect_every_item_once(void)
{
    assert_int_equal(ranks_finish(), sum_of_loop(ITEMS));
    uint8_t counts[ITEMS] = {0};
    for (const work_result_t *result; (result = TAKE(ranks[0].link, work_result));) {
        sched_range_t items;
        memcpy(&items, result->data.data, sizeof items);
        for (int64_t item = items.lo; item < items.hi; item++)
            counts[item]++;
    }
    for (int item = 0; item < ITEMS; item++)
        assert_int_equal(counts[item], 1);
}

static void begin_and_work(wire_call_t call)
{
    ranks_call(call);
    ranks_work(4);
}

static void every_item_is_done_once_and_all_ranks_take_part(void **state)
{
    for (uint32_t flags = 0; flags <= (WIRE_SINGLE | WIRE_REPEATABLE); flags++) {
        OPEN_PROGRAM(3, 2);
        ranks_call(LOOP(ITEMS, .flags = flags, .marks = WIRE_GATHERS));
        expect_every_item_once();
        uint64_t packets = 0;
        for (uint32_t rank = 0; rank < 6; rank++) {
            assert_true(ranks[rank].packets > 0);
            packets += ranks[rank].packets;
        }
        assert_int_equal(packets == ITEMS, flags & WIRE_SINGLE);
    }
}

static void loops_with_fewer_items_than_ranks_end(void **state)
{
    OPEN_PROGRAM(3, 2);
    for (int64_t items = -1; items < 4; items++) {
        ranks_call(LOOP(items));
        assert_int_equal(ranks_finish(), sum_of_loop(items));
    }
}

static void a_dead_tasks_items_are_done_elsewhere(void **state)
{
    for (unsigned turns = 0; turns < 12; turns++) {
        OPEN_PROGRAM(2, 2);
        ranks_call(GATHERED_LOOP);
        ranks_work(turns);
        rank_kill(1 + turns % 3);
        expect_every_item_once();
    }
}

static void a_lost_nodes_items_are_done_elsewhere(void **state)
{
    for (unsigned turns = 0; turns < 12; turns++) {
        OPEN_PROGRAM(3, 2);
        ranks_call(GATHERED_LOOP);
        ranks_work(turns);
        fake_lose(1, turns % 2);
        expect_every_item_once();
    }
}

static void a_node_whose_tasks_all_die_hands_its_items_back(void **state)
{
    OPEN_PROGRAM(2, 2);
    begin_and_work(GATHERED_LOOP);
    rank_kill(2);
    rank_kill(3);
    expect_every_item_once();
}

static void a_result_of_a_packet_that_is_never_committed_is_dropped(void **state)
{
    OPEN_PROGRAM(2, 2);
    begin_and_work(GATHERED_LOOP);
    assert_true(ranks[3].has_packet);
    SAY(ranks[3].link, work_result, 3, .data = {&ranks[3].packet, sizeof ranks[3].packet});
    rank_kill(3);
    expect_every_item_once();
}

static void a_frozen_nodes_items_count_once_when_it_comes_back(void **state)
{
    OPEN_PROGRAM(2, 1);
    begin_and_work(GATHERED_LOOP);
    link_pause(fake_roots_end(1), true);
    ranks_work(1000);
    assert_true(ranks[0].is_over);
    link_pause(fake_roots_end(1), false);
    expect_every_item_once();
}

static void a_death_fails_a_loop_that_is_not_repeatable(void **state)
{
    OPEN_PROGRAM(2, 2);
    begin_and_work(LOOP(ITEMS));
    rank_kill(3);
    ranks_expect_failure("rank 3 on n1 died, and the work is not DWM_REPEATABLE");
}

static void the_gatherers_death_fails_a_repeatable_loop(void **state)
{
    OPEN_PROGRAM(2, 2);
    begin_and_work(GATHERED_LOOP);
    rank_kill(0);
    ranks_expect_failure("rank 0 was to gather the results");
}

static void an_item_that_kills_task_after_task_is_named(void **state)
{
    OPEN_PROGRAM(2, 2);
    ranks_call(LOOP(20, .flags = WIRE_SINGLE | WIRE_REPEATABLE));
    for (int turn = 0, deaths = 0; deaths < 3; turn++) {
        assert_true(turn < 10000);
        rank_t *rank = &ranks[turn % 4];
        if (rank->link && rank_next(turn % 4) && rank->packet.lo == 13) {
            rank_kill(turn % 4);
            deaths++;
        }
        fake_pass(0.01);
    }
    ranks_expect_failure("3 tasks died in the packet with item 13");
}

static void a_cancelled_loop_ends_early_and_the_next_is_whole(void **state)
{
    OPEN_PROGRAM(2, 2);
    begin_and_work(LOOP(ITEMS));
    rank_end(2);
    assert_in_range(ranks_finish(), 1, sum_of_loop(ITEMS) - 1);
    ranks_call(GATHERED_LOOP);
    expect_every_item_once();
}

static void a_resting_node_takes_no_packets(void **state)
{
    OPEN_PROGRAM(2, 1, .is_shared = true);
    fake_outside.owners[1] = WIRE_OWNER_BUSY;
    fake_pass(1);
    ranks_call(GATHERED_LOOP);
    expect_every_item_once();
    assert_int_equal(ranks[1].packets, 0);
}

static void a_loop_ends_without_a_task_that_is_stuck_behind_the_owner(void **state)
{
    OPEN_PROGRAM(2, 1, .is_shared = true);
    begin_and_work(GATHERED_LOOP);
    ranks[1].is_stuck = true;
    fake_outside.owners[1] = WIRE_OWNER_BUSY;
    for (int turns = 0; !ranks[0].has_ended; turns++) {
        assert_true(turns < 10000);
        ranks_work(1);
    }
    fake_pass(10);
    expect_every_item_once();

    assert_false(rank_next(1));
    rank_end(1);
    const program_release_t *release = HEAR(ranks[1].link, program_release);
    assert_true(release->marks & WIRE_LATE);
    assert_int_equal(sum_of(release), sum_of_loop(ITEMS));
    ranks_call(CALL(WIRE_CALL_FINALIZE));
}

// The test is the one node.
static link_t *open_root_in_loop(void)
{
    OPEN(1, 1, .halves = FAKE_ROOT_ALONE);
    fake_say(fake_nodes_end(0), (message_t){&program_enter_type, &CALL(WIRE_CALL_INIT)});
    fake_say(fake_nodes_end(0), (message_t){&program_enter_type, &LOOP(ITEMS)});
    return fake_nodes_end(0);
}

static void the_root_refuses_items_that_it_has_not_leased(void **state)
{
    const loop_range_t ranges[] = {{-1, 1}, {ITEMS, ITEMS + 1}, {1, 1}, {ITEMS - 1, ITEMS}};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++) {
        link_t *node = open_root_in_loop();
        assert_true(HEAR(node, loop_lease)->hi < ITEMS);
        wire_writer_t done = {0};
        message_put(&done, (message_t){&loop_range_type, &ranges[i]});
        SAY(node, loop_progress, .done = bytes_of(&done));
        wire_writer_free(&done);
        assert_true(fake_is_cut(node));
    }
}

static void a_request_that_has_crossed_a_lease_gets_no_other(void **state)
{
    link_t *node = open_root_in_loop();
    assert_int_equal(COUNT(node, loop_lease), 1);
    SAY(node, loop_progress, .leases_seen = 0, .asks = true, .idle_tasks = 1);
    assert_int_equal(COUNT(node, loop_lease), 0);
    SAY(node, loop_progress, .leases_seen = 1, .asks = true, .idle_tasks = 1);
    assert_int_equal(COUNT(node, loop_lease), 1);
}

// The test is the root.
static link_t *open_node_in_loop(void)
{
    OPEN(1, 1, .halves = FAKE_NODES_ALONE);
    rank_open(0);
    SAY(fake_roots_end(0), program_release);
    rank_enter(0, LOOP(ITEMS, .flags = WIRE_SINGLE));
    SAY(fake_roots_end(0), program_release);
    return fake_roots_end(0);
}

static void a_node_hands_back_what_waits_behind_a_long_item(void **state)
{
    link_t *root = open_node_in_loop();
    SAY(root, loop_lease, 10, 20, .keep_s = 1, .left_s = 5);
    assert_true(rank_next(0));
    fake_pass(2);
    wire_reader_t back = bytes_reader(HEAR(root, loop_progress)->back);
    loop_range_t range;
    assert_true(message_next(&back, &loop_range_type, &range));
    assert_int_equal(range.lo, 11);
    assert_int_equal(range.hi, 20);
}

static void a_node_refuses_a_lease_outside_the_loop(void **state)
{
    link_t *root = open_node_in_loop();
    SAY(root, loop_lease, .lo = ITEMS - 1, .hi = ITEMS + 1);
    assert_true(fake_is_cut(root));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_item_is_done_once_and_all_ranks_take_part),
        cmocka_unit_test(loops_with_fewer_items_than_ranks_end),
        cmocka_unit_test(a_dead_tasks_items_are_done_elsewhere),
        cmocka_unit_test(a_lost_nodes_items_are_done_elsewhere),
        cmocka_unit_test(a_node_whose_tasks_all_die_hands_its_items_back),
        cmocka_unit_test(a_result_of_a_packet_that_is_never_committed_is_dropped),
        cmocka_unit_test(a_frozen_nodes_items_count_once_when_it_comes_back),
        cmocka_unit_test(a_death_fails_a_loop_that_is_not_repeatable),
        cmocka_unit_test(the_gatherers_death_fails_a_repeatable_loop),
        cmocka_unit_test(an_item_that_kills_task_after_task_is_named),
        cmocka_unit_test(a_cancelled_loop_ends_early_and_the_next_is_whole),
        cmocka_unit_test(a_resting_node_takes_no_packets),
        cmocka_unit_test(a_loop_ends_without_a_task_that_is_stuck_behind_the_owner),
        cmocka_unit_test(the_root_refuses_items_that_it_has_not_leased),
        cmocka_unit_test(a_request_that_has_crossed_a_lease_gets_no_other),
        cmocka_unit_test(a_node_hands_back_what_waits_behind_a_long_item),
        cmocka_unit_test(a_node_refuses_a_lease_outside_the_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
