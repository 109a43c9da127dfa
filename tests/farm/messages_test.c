// SPDX-License-Identifier: GPL-2.0-or-later
// What the farm tells the root, and what it refuses to hear.
#include "checks.h"
#include "client.h"
#include "services/workers/messages.h"
#include "wire/strip.h"

static run_tally_t tally_of(const run_t *run, uint32_t node)
{
    wire_reader_t list = bytes_reader(summary_of(run).tallies);
    run_tally_t tally;
    for (uint32_t id = 0; id <= node; id++)
        assert_true(message_next(&list, &run_tally_type, &tally));
    return tally;
}

static double seconds_in(bytes_t bytes)
{
    wire_reader_t reader = bytes_reader(bytes);
    wire_strip_t strip = {0};
    wire_get_strip(&reader, &strip);
    double sum_s = 0;
    for (int bin = 0; bin < WIRE_STRIP_BINS; bin++)
        sum_s += strip.seconds[bin];
    return sum_s;
}

static conduct_t varies(start_t start)
{
    return (conduct_t){start.number == 2 ? 7 : 1, .status = start.number == 5};
}

static void the_summary_has_the_failures_the_longest_command_and_each_nodes_share(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = run_to_end((plan_t){.commands = 8, .conduct = varies});
    run_close_t summary = summary_of(run);
    assert_true(summary.is_whole);
    assert_int_equal(summary.failed, 1);
    assert_int_equal(summary.longest.number, 2);
    assert_int_equal(summary.longest.node, 1);
    assert_string_equal(summary.longest.command, "c2");
    assert_near(summary.longest.run_s, 7, 1e-6);
    for (uint32_t node = 0; node < 2; node++) {
        run_tally_t tally = tally_of(run, node);
        assert_int_equal(tally.commands, node ? 1 : 7);
        assert_near(tally.run_s, 7, 1e-6);
        assert_near(tally.cpu_s, 7, 1e-6);
        assert_near(tally.run_squares, node ? 49 : 7, 1e-6);
        assert_near(seconds_in(tally.busy), 7, 0.1);
        assert_near(seconds_in(tally.wasted), 0, 0);
    }
}

static void the_summary_cuts_a_long_command_between_characters(void **state)
{
    static char text[300 << 10] = "x";
    for (size_t at = 1; at + 2 < sizeof text; at += 2) {
        text[at] = '\xc3';
        text[at + 1] = '\xa9';
    }
    BEGIN(NODE(1, 1));
    const char *shown =
        summary_of(run_to_end((plan_t){.commands = 2, .work_s = 1, .text = text})).longest.command;
    assert_memory_equal(shown, text, 199);
    assert_string_equal(shown + 199, "...");
}

static void the_summary_counts_a_lost_attempt_as_waste(void **state)
{
    BEGIN(NODE(1, 1), NODE(1, 1));
    run_t *run = world_start((plan_t){.commands = 1, .work_s = 10});
    world_pass(4);
    world_lose_worker(0, 0, 0);
    finish(run);
    assert_int_equal(tally_of(run, 0).commands, 0);
    assert_near(seconds_in(tally_of(run, 0).wasted), 4, 0.1);
    assert_near(seconds_in(tally_of(run, 1).wasted), 0, 0);
}

// Slot 0 runs command 1, and slot 1 is idle.
static run_t *start_one(void)
{
    BEGIN(NODE(2, 1));
    run_t *run = world_start((plan_t){.commands = 1, .work_s = 10});
    world_pass(1);
    return run;
}

// It lasts until the next call.
static bytes_t list_of(message_t message)
{
    static wire_writer_t list;
    list.size = 0;
    message_put(&list, message);
    return bytes_of(&list);
}

static bool reply(run_t *run, uint32_t slot, message_t message)
{
    return world_tell(run, MSG(run_replies, .slot = slot, .replies = list_of(message)));
}

static void replies_are_confirmed_so_that_output_keeps_flowing(void **state)
{
    static const char data[4096];
    run_t *run = start_one();
    for (int i = 0; i < 256; i++)
        assert_true(reply(run, 0, MSG(reply_output, STREAM_ERR, {data, sizeof data})));
    finish(run);
    assert_true(((client_t *)run)->taken_bytes > 7 * (128 << 10));
}

static void news_of_slots_and_nodes_that_do_not_exist_is_refused(void **state)
{
    run_t *run = start_one();
    assert_false(reply(run, 2, MSG(ending, .run_s = 1)));
    assert_false(world_tell(run, MSG(run_grants, list_of(MSG(run_grant, 2, .is_granted = true)))));
    assert_false(world_tell(run, MSG(run_refused, .slot = 2)));
    assert_false(world_tell(run, MSG(run_loss, .node = 1)));
    assert_false(world_tell(run, MSG(run_owner, .node = 1)));
}

static void replies_that_fit_no_command_are_refused(void **state)
{
    run_t *run = start_one();
    assert_false(reply(run, 1, MSG(ending, .run_s = 1)));
    assert_false(reply(run, 0, MSG(reply_back, 2)));
    assert_false(reply(run, 0, MSG(ending, .run_s = NAN)));
    assert_false(reply(run, 0, MSG(ending, .run_s = -1)));
    assert_false(reply(run, 0, MSG(order_stop)));
    assert_false(world_tell(run, MSG(run_replies, .replies = {"torn", 4})));
    assert_false(world_tell(run, MSG(run_want, 1)));
    finish(run);
    assert_ran_once(run);
}

static void a_note_reaches_the_user(void **state)
{
    run_t *run = start_one();
    assert_true(world_tell(run, MSG(client_note, "n0 is silent")));
    assert_string_equal(run->said, "n0 is silent\n");
}

static void a_worker_that_can_run_nothing_ends_the_run(void **state)
{
    static const reply_unable_t unable = {"cannot enter /data"};
    expect_assert_failure(reply(start_one(), 0, (message_t){&reply_unable_type, &unable}));
}

static bool is_accepted(bytes_t nodes)
{
    history_t past = {0};
    return farm_create(&(farm_parts_t){.options = &(options_t){0}, .past = &past},
                       &(run_roster_t){.nodes = nodes});
}

static void a_malformed_roster_is_refused(void **state)
{
    assert_false(is_accepted((bytes_t){0}));
    assert_false(is_accepted(list_of(MSG(run_node, "n0", .tasks = 0))));
    assert_false(is_accepted(list_of(MSG(run_node, "n0", .tasks = UINT32_MAX))));
    wire_writer_t torn = {0};
    message_put(&torn, MSG(run_node, "n0", .tasks = 1));
    wire_put_u8(&torn, 0);
    assert_false(is_accepted(bytes_of(&torn)));
    wire_writer_free(&torn);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_summary_has_the_failures_the_longest_command_and_each_nodes_share),
        cmocka_unit_test(the_summary_cuts_a_long_command_between_characters),
        cmocka_unit_test(the_summary_counts_a_lost_attempt_as_waste),
        cmocka_unit_test(replies_are_confirmed_so_that_output_keeps_flowing),
        cmocka_unit_test(news_of_slots_and_nodes_that_do_not_exist_is_refused),
        cmocka_unit_test(replies_that_fit_no_command_are_refused),
        cmocka_unit_test(a_note_reaches_the_user),
        cmocka_unit_test(a_worker_that_can_run_nothing_ends_the_run),
        cmocka_unit_test(a_malformed_roster_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
