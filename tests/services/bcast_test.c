// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/param.h>

#include "fake_ranks.h"
#include "fake_workers.h"
#include "services/bcast/messages.h"
#include "services/copy/messages.h"

enum {
    SMALL_BYTES = 100000,  // goes through the tree
    LARGE_BYTES = 1000000, // goes over links of its own, in many pieces
    SURVEYED_BYTES = 5 << 20,
    FEW_LINKS = 5, // too few for that
};

static link_t *source;
static uint64_t size, have[MOST_SLOTS];
static bool is_over;

static const uint8_t *content(void)
{
    static uint8_t bytes[SURVEYED_BYTES];
    for (size_t i = bytes[1] ? sizeof bytes : 0; i < sizeof bytes; i++)
        bytes[i] = i % 251;
    return bytes;
}

static void begin(link_t *from, uint64_t bytes)
{
    source = from;
    size = bytes;
    is_over = false;
    memset(have, 0, sizeof have);
}

static void begin_from_rank(uint32_t rank, uint64_t bytes)
{
    begin(ranks[rank].link, bytes);
    ranks_call(CALL(WIRE_CALL_BCAST, .first = bytes, .second = rank));
}

// The offer makes the nodes listen.
static void begin_from_client(uint64_t bytes)
{
    begin(fake_client(), bytes);
    SAY(source, copy_offer, .size = bytes);
    SAY(source, cast_begin, .size = bytes);
}

// The source answers so many pulls, or waits so many times for one.
static void serve(unsigned turns)
{
    for (; turns > 0 && !is_over; turns--) {
        const cast_pull_t *pull = TAKE(source, cast_pull);
        for (uint64_t done = 0; pull && done < pull->size; done += CAST_PACKET_BYTES)
            SAY(source, cast_data, pull->offset + done,
                {content() + pull->offset + done, MIN(CAST_PACKET_BYTES, pull->size - done)});
        fake_pass(0.2);
        is_over = TAKE(source, cast_end);
    }
}

// Returns how much the task has had, all of it in order and once.
static uint64_t receive(uint32_t rank, link_t *link)
{
    for (const cast_data_t *data; (data = TAKE(link, cast_data)); have[rank] += data->packet.size) {
        assert_int_equal(data->offset, have[rank]);
        assert_true(memcmp(data->packet.data, content() + data->offset, data->packet.size) == 0);
    }
    return have[rank];
}

static void expect_whole(bool has_ranks)
{
    serve(1000);
    assert_true(is_over);
    for (uint32_t rank = 0; rank < fake_step()->nodes * fake_step()->tasks; rank++) {
        link_t *link = has_ranks ? ranks[rank].link : worker[rank];
        if (link && !fake_is_cut(link))
            assert_int_equal(receive(rank, link), link == source ? 0 : size);
    }
}

static void every_other_rank_gets_each_byte_once(void **state)
{
    static const uint64_t SIZES[] = {1, CAST_PACKET_BYTES, SMALL_BYTES, LARGE_BYTES, 1, LARGE_BYTES + 1};
    for (uint32_t nodes = 1; nodes <= 4; nodes += 3) {
        OPEN_PROGRAM(nodes, 2, .memory_mib = 1);
        for (size_t i = 0; i < sizeof SIZES / sizeof *SIZES; i++) {
            begin_from_rank(i % (2 * nodes), SIZES[i]);
            expect_whole(true);
        }
    }
}

static void an_empty_broadcast_is_only_a_call(void **state)
{
    OPEN_PROGRAM(2, 1);
    begin_from_rank(0, 0);
    assert_null(TAKE(source, cast_pull));
    ranks_call(CALL(WIRE_CALL_FINALIZE));
}

static void only_a_large_broadcast_makes_links_and_only_if_the_cap_allows(void **state)
{
    OPEN_PROGRAM(4, 1);
    begin_from_rank(1, SMALL_BYTES);
    expect_whole(true);
    assert_null(fake_outside.call);
    begin_from_rank(1, LARGE_BYTES);
    expect_whole(true);
    assert_true(fake_is_cut(fake_outside.call));

    OPEN_PROGRAM(4, 1, .memory_mib = 1, .connections = FEW_LINKS);
    begin_from_rank(1, LARGE_BYTES);
    expect_whole(true);
    assert_null(fake_outside.call);
}

static void a_clients_bytes_reach_every_node(void **state)
{
    for (uint32_t nodes = 1; nodes <= 5; nodes++) {
        OPEN_WORKERS(WORKERS_FOR_CLIENT, nodes, 1, .memory_mib = 1);
        begin_from_client(nodes == 3 ? SMALL_BYTES : LARGE_BYTES);
        expect_whole(false);
    }
}

static void the_others_get_all_whichever_node_is_lost(void **state)
{
    for (uint32_t round = 0; round < 16; round++) {
        OPEN_WORKERS(WORKERS_FOR_CLIENT, 4, 1, .memory_mib = 1, .connections = round & 8 ? FEW_LINKS : 0);
        begin_from_client(LARGE_BYTES);
        serve(round & 4 ? 6 : 0);
        fake_lose(round % 4, false);
        expect_whole(false);
    }
}

static void the_loss_of_all_nodes_ends_the_broadcast(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_CLIENT, 2, 1, .memory_mib = 1);
    begin_from_client(LARGE_BYTES);
    serve(3);
    fake_lose(0, false);
    fake_lose(1, false);
    expect_whole(false);
}

static void behind_a_firewall_the_bytes_go_through_the_tree(void **state)
{
    OPEN_PROGRAM(4, 1, .memory_mib = 1);
    fake_outside.has_firewall = true;
    begin_from_rank(2, LARGE_BYTES);
    expect_whole(true);
}

static void links_that_break_half_way_lose_and_double_nothing(void **state)
{
    OPEN_PROGRAM(4, 1, .memory_mib = 1);
    begin_from_rank(2, LARGE_BYTES);
    serve(6);
    fake_outside.has_firewall = true;
    fake_lose(3, false);
    expect_whole(true);
}

static void a_slow_task_holds_the_source_back(void **state)
{
    for (uint32_t connections = 0; connections <= FEW_LINKS; connections += FEW_LINKS) {
        OPEN_PROGRAM(3, 1, .memory_mib = 1, .connections = connections);
        begin_from_rank(0, LARGE_BYTES);
        link_pause(ranks[2].link, true);
        serve(50);
        assert_in_range(link_backlog_bytes(node_task_link(fake_node(2), 0)), 1, LARGE_BYTES / 3);
        assert_false(is_over);
        link_pause(ranks[2].link, false);
        expect_whole(true);
    }
}

static void the_death_of_a_slow_task_lets_the_rest_go_on(void **state)
{
    OPEN_PROGRAM(2, 2, .memory_mib = 1);
    begin_from_rank(0, LARGE_BYTES);
    link_pause(ranks[3].link, true);
    serve(50);
    rank_kill(3);
    expect_whole(true);
}

static void the_sources_loss_fails_the_program(void **state)
{
    for (int is_of_node = 0; is_of_node < 2; is_of_node++) {
        OPEN_PROGRAM(3, 2, .memory_mib = 1);
        begin_from_rank(2, LARGE_BYTES);
        serve(3);
        if (is_of_node)
            fake_lose(1, false);
        else
            rank_kill(2);
        fake_pass(1);
        ranks_expect_failure("a broadcast was to come from a lost rank");
    }
}

static void a_client_that_goes_ends_its_broadcast(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_CLIENT, 3, 1, .memory_mib = 1);
    begin_from_client(LARGE_BYTES);
    serve(3);
    fake_hang_up(source);
    assert_true(fake_is_cut(fake_outside.call));
    fake_pass(1);
    assert_int_equal(fake_timers(), 0);
}

static void a_second_clients_broadcast_is_refused(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_CLIENT, 2, 1);
    begin_from_client(SMALL_BYTES);
    link_t *other = fake_client();
    SAY(other, cast_begin, .size = 1);
    assert_true(fake_is_cut(other));
    expect_whole(false);
}

static void bytes_from_another_task_or_at_another_offset_are_ignored(void **state)
{
    static const char WRONG[CAST_PACKET_BYTES];
    for (uint64_t bytes = SMALL_BYTES; bytes <= LARGE_BYTES; bytes *= 10) {
        OPEN_PROGRAM(2, 2);
        SAY(ranks[0].link, cast_data, 0, {WRONG, sizeof WRONG});
        begin_from_rank(0, bytes);
        SAY(ranks[1].link, cast_data, 0, {WRONG, sizeof WRONG});
        SAY(source, cast_data, 1, {WRONG, sizeof WRONG});
        SAY(source, cast_data, UINT64_MAX, {WRONG, sizeof WRONG});
        expect_whole(true);
    }
}

static void a_large_broadcast_surveys_the_network_and_then_regroups_the_tree(void **state)
{
    OPEN_PROGRAM(3, 1);
    begin_from_rank(0, SURVEYED_BYTES);
    expect_whole(true);
    assert_true(root_place_changes(fake_root()) > 0);
    assert_int_equal(fake_outside.regroupings, 1);
}

static void a_survey_does_not_wait_for_nodes_that_say_nothing(void **state)
{
    OPEN(3, 1, .halves = FAKE_ROOT_ALONE);
    SAY(fake_client(), cast_begin, .size = SURVEYED_BYTES);
    assert_null(TAKE(fake_nodes_end(0), cast_route));
    fake_pass(5);
    for (uint32_t id = 0; id < 3; id++)
        HEAR(fake_nodes_end(id), cast_route);
}

static void a_node_measures_the_rate_of_a_flow(void **state)
{
    static const char ZEROS[16 << 10];
    OPEN(2, 1, .halves = FAKE_NODES_ALONE);
    SAY(fake_roots_end(0), gauge_order, 4, "");
    HEAR(fake_outside.call, gauge_flow);
    for (int frames = 0; !fake_is_cut(fake_outside.call); frames++) {
        assert_true(frames < 1000);
        SAY(fake_outside.call, gauge_flow, {ZEROS, sizeof ZEROS});
        fake_pass(0.001);
    }
    const gauge_result_t *result = HEAR(fake_roots_end(0), gauge_result);
    assert_int_equal(result->round, 4);
    assert_near(result->bytes_per_s / (sizeof ZEROS * 1000.0), 1, 0.15);
}

static void a_flow_that_is_refused_silent_or_cut_has_no_rate(void **state)
{
    for (int fault = 0; fault < 3; fault++) {
        OPEN(2, 1, .halves = FAKE_NODES_ALONE);
        fake_outside.has_firewall = fault == 0;
        SAY(fake_roots_end(0), gauge_order, 1, "");
        if (fault == 2)
            fake_hang_up(fake_outside.call);
        fake_pass(5);
        assert_near(HEAR(fake_roots_end(0), gauge_result)->bytes_per_s, 0, 0);
        assert_int_equal(fake_timers(), 0);
    }
}

static void bytes_from_another_client_are_not_passed_on(void **state)
{
    static const char WRONG[CAST_PACKET_BYTES];
    for (uint64_t bytes = SMALL_BYTES; bytes <= LARGE_BYTES; bytes *= 10) {
        OPEN_WORKERS(WORKERS_FOR_CLIENT, 2, 1);
        begin_from_client(bytes);
        SAY(fake_client(), cast_data, 0, {WRONG, sizeof WRONG});
        expect_whole(false);
    }
}

static void news_of_an_earlier_broadcasts_broken_link_leaves_a_small_one_alone(void **state)
{
    OPEN_PROGRAM(3, 1);
    begin_from_rank(0, LARGE_BYTES);
    expect_whole(true);
    begin_from_rank(0, SMALL_BYTES);
    node_send(fake_node(2), MSG(cast_broken, .epoch = 1));
    fake_pass(1);
    expect_whole(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_other_rank_gets_each_byte_once),
        cmocka_unit_test(an_empty_broadcast_is_only_a_call),
        cmocka_unit_test(only_a_large_broadcast_makes_links_and_only_if_the_cap_allows),
        cmocka_unit_test(a_clients_bytes_reach_every_node),
        cmocka_unit_test(the_others_get_all_whichever_node_is_lost),
        cmocka_unit_test(the_loss_of_all_nodes_ends_the_broadcast),
        cmocka_unit_test(behind_a_firewall_the_bytes_go_through_the_tree),
        cmocka_unit_test(links_that_break_half_way_lose_and_double_nothing),
        cmocka_unit_test(a_slow_task_holds_the_source_back),
        cmocka_unit_test(the_death_of_a_slow_task_lets_the_rest_go_on),
        cmocka_unit_test(the_sources_loss_fails_the_program),
        cmocka_unit_test(a_client_that_goes_ends_its_broadcast),
        cmocka_unit_test(a_second_clients_broadcast_is_refused),
        cmocka_unit_test(bytes_from_another_task_or_at_another_offset_are_ignored),
        cmocka_unit_test(a_large_broadcast_surveys_the_network_and_then_regroups_the_tree),
        cmocka_unit_test(a_survey_does_not_wait_for_nodes_that_say_nothing),
        cmocka_unit_test(a_node_measures_the_rate_of_a_flow),
        cmocka_unit_test(a_flow_that_is_refused_silent_or_cut_has_no_rate),
        cmocka_unit_test(bytes_from_another_client_are_not_passed_on),
        cmocka_unit_test(news_of_an_earlier_broadcasts_broken_link_leaves_a_small_one_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
