// SPDX-License-Identifier: GPL-2.0-or-later
// Several runs on the workers of one job.
#include <sys/param.h>

#include "fake_workers.h"

enum {
    SLOTS = 4,
    CHUNK_BYTES = 64 << 10,
    CHUNKS = 64, // four times what the brokers may hold
};

static void open_job(void)
{
    OPEN_WORKERS(WORKERS_FOR_JOB, 2, 2, .report = "r.json", .memory_mib = 1);
}

static void fill_slots(client_t *client, const char *text)
{
    client_count_slots(client);
    for (uint32_t slot = 0; slot < SLOTS; slot++)
        if (client->holds[slot])
            client_order(client, slot, text);
}

static void two_runs_get_half_of_the_slots_each(void **state)
{
    open_job();
    client_t first = BEGIN_RUN(SLOTS), second = BEGIN_RUN(SLOTS);
    assert_int_equal(client_count_slots(&first), SLOTS / 2);
    assert_int_equal(client_count_slots(&second), SLOTS / 2);
    for (uint32_t slot = 0; slot < SLOTS; slot++)
        assert_true(first.holds[slot] != second.holds[slot]);
    client_close(&first);
    assert_int_equal(client_count_slots(&second), SLOTS);
}

static void a_run_that_wants_little_leaves_the_rest(void **state)
{
    open_job();
    client_t first = BEGIN_RUN(SLOTS), second = BEGIN_RUN(SLOTS);
    SAY(first.link, run_want, 1);
    assert_int_equal(client_count_slots(&first), 1);
    assert_int_equal(client_count_slots(&second), SLOTS - 1);
}

static void a_busy_slot_passes_on_only_when_its_command_has_ended(void **state)
{
    open_job();
    client_t first = BEGIN_RUN(SLOTS);
    fill_slots(&first, "a");
    client_t second = BEGIN_RUN(SLOTS);
    fake_pass(10);
    assert_int_equal(client_count_slots(&second), 0);
    worker_finish(1, "done");
    assert_int_equal(client_first_slot(&second), 1);
    client_order(&first, 1, "too late");
    assert_string_equal(HEAR(first.link, run_refused)->orders.data, "too late");
    assert_null(TAKE(worker[1], run_orders));
}

static void a_run_that_cannot_answer_keeps_no_idle_slot(void **state)
{
    open_job();
    client_t stopped = BEGIN_RUN(SLOTS), other = BEGIN_RUN(SLOTS);
    link_pause(stopped.link, true);
    fill_slots(&other, "b");
    fake_pass(0.3);
    assert_int_equal(client_count_slots(&other), SLOTS);
}

static void runs_that_outnumber_the_slots_take_turns(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_JOB, 1, 1);
    client_t clients[3];
    for (int i = 0; i < 3; i++)
        clients[i] = BEGIN_RUN(1);
    for (int turn = 0; turn < 12; turn++) {
        for (int i = 0; i < 3; i++)
            if (client_count_slots(&clients[i]))
                client_order(&clients[i], 0, "a");
        worker_finish(0, "done");
        assert_int_equal(COUNT(worker[0], run_setup), 1);
    }
    for (int i = 0; i < 3; i++)
        assert_in_range(COUNT(clients[i].link, run_replies), 3, 5);
}

static void each_run_has_its_own_setup_and_gets_only_its_own_output(void **state)
{
    static const char *const NAMES[] = {"first", "second"};
    open_job();
    client_t clients[2];
    for (int i = 0; i < 2; i++)
        clients[i] = BEGIN_RUN(SLOTS, .caller = bytes_of_text(NAMES[i]));
    for (int i = 0; i < 2; i++)
        fill_slots(&clients[i], "a");
    for (uint32_t rank = 0; rank < SLOTS; rank++)
        worker_finish(rank, HEAR(worker[rank], run_setup)->caller.data);
    for (int i = 0; i < 2; i++) {
        for (int count = 0; count < SLOTS / 2; count++)
            assert_string_equal(HEAR(clients[i].link, run_replies)->replies.data, NAMES[i]);
        assert_null(TAKE(clients[i].link, run_replies));
    }
}

static void a_run_cannot_touch_anothers_command(void **state)
{
    open_job();
    client_t first = BEGIN_RUN(SLOTS), second = BEGIN_RUN(SLOTS);
    uint32_t slot = client_first_slot(&first);
    client_order(&first, slot, "a");
    HEAR(worker[slot], run_orders);
    SAY(second.link, run_orders, .slot = slot, .orders = bytes_of_text("kill"));
    assert_null(TAKE(worker[slot], run_orders));
    SAY(first.link, run_orders, .slot = slot, .orders = bytes_of_text("kill"));
    HEAR(worker[slot], run_orders);
}

static void a_client_that_goes_has_its_commands_ended_and_leaves_nothing_to_its_successor(void **state)
{
    open_job();
    client_t first = BEGIN_RUN(SLOTS);
    fill_slots(&first, "a");
    fake_hang_up(first.link);
    client_t second = client_open((run_open_t){.wanted_slots = SLOTS});
    for (uint32_t rank = 0; rank < SLOTS; rank++) {
        assert_int_equal(client_count_slots(&second), 0);
        HEAR(worker[rank], run_end);
        worker_finish(rank, "of the first");
    }
    assert_int_equal(client_count_slots(&second), SLOTS);
    assert_null(TAKE(second.link, run_replies));
    assert_null(TAKE(second.link, run_closed));
    client_close(&second);
    assert_null(client_report(&second)->problem);
}

static void a_command_that_never_ends_does_not_hold_up_later_runs_for_ever(void **state)
{
    open_job();
    client_t first = BEGIN_RUN(SLOTS);
    client_order(&first, 0, "stuck");
    fake_hang_up(first.link);
    client_t second = client_open((run_open_t){.wanted_slots = SLOTS});
    fake_pass(30);
    assert_int_equal(client_count_slots(&second), SLOTS - 1);
}

static void a_failure_belongs_to_one_run(void **state)
{
    open_job();
    client_t first = BEGIN_RUN(SLOTS), second = BEGIN_RUN(SLOTS);
    uint32_t slot = client_first_slot(&second);
    client_order(&second, slot, "b");
    SAY(first.link, run_close, .is_whole = false, .failed = 1);
    assert_contains(client_report(&first)->problem, "stopped early");
    assert_null(TAKE(worker[slot], run_end));
    worker_finish(slot, "done");
    client_close(&second);
    const report_t *report = client_report(&second);
    assert_null(report->problem);
    assert_int_equal(report->commands->failed, 0);
}

static void the_messages_of_a_report_do_not_grow_with_the_nodes(void **state)
{
    const uint32_t counts[] = {FAKE_MOST_NODES / 2, FAKE_MOST_NODES};
    size_t largest[2];
    for (int i = 0; i < 2; i++) {
        OPEN_WORKERS(WORKERS_FOR_JOB, counts[i], 1, .report = "r.json");
        client_t whole = BEGIN_RUN(1), parted = BEGIN_RUN(1);
        client_close(&whole);
        client_close(&parted);
        assert_int_equal(client_report(&whole)->node_count, counts[i]);
        largest[i] = HEAR(parted.link, run_closed)->report.size;
        for (const run_report_part_t *part; (part = TAKE(parted.link, run_report_part));)
            largest[i] = MAX(largest[i], part->json.size);
    }
    assert_int_equal(largest[1], largest[0]);
}

static void every_run_hears_of_a_lost_node(void **state)
{
    open_job();
    client_t clients[] = {BEGIN_RUN(SLOTS), BEGIN_RUN(SLOTS)};
    fake_lose(1, false);
    for (int i = 0; i < 2; i++) {
        assert_true(HEAR(clients[i].link, run_loss)->is_of_node);
        assert_null(TAKE(worker[0], worker_dismiss));
        client_close(&clients[i]);
        assert_contains(client_report(&clients[i])->recovered, "lost the broker on n1");
    }
    HEAR(worker[0], worker_dismiss);
}

static void a_node_that_one_run_shuns_goes_to_the_other(void **state)
{
    open_job();
    client_t first = BEGIN_RUN(SLOTS), second = BEGIN_RUN(SLOTS);
    SAY(first.link, run_shun, 0, true);
    assert_int_equal(client_count_slots(&first) + client_count_slots(&second), SLOTS);
    assert_true(second.holds[0] && second.holds[2]);
}

static void only_the_run_that_waits_for_a_silent_worker_hears_of_it(void **state)
{
    open_job();
    client_t first = BEGIN_RUN(SLOTS), second = BEGIN_RUN(SLOTS);
    uint32_t slot = client_first_slot(&second);
    client_order(&second, slot, "b");
    link_pause(worker[slot], true);
    fake_pass(2 * FAKE_SILENCE_TICKS);
    assert_contains(HEAR(second.link, client_note)->text, "has not answered");
    assert_null(TAKE(first.link, client_note));
}

// Its one command, in slot 0, writes much.
static client_t begin_flood(void)
{
    static const char CHUNK[CHUNK_BYTES];
    client_t client = BEGIN_RUN(1);
    client_order(&client, 0, "flood");
    uint32_t run = HEAR(worker[0], run_orders)->run;
    for (int i = 1; i <= CHUNKS; i++)
        SAY(worker[0], run_replies, .run = run, .finished = i == CHUNKS, .replies = {CHUNK, sizeof CHUNK});
    return client;
}

static void a_slow_client_holds_back_only_its_own_output(void **state)
{
    open_job();
    client_t slow = begin_flood(), other = BEGIN_RUN(SLOTS);
    unsigned chunks = COUNT(slow.link, run_replies);
    assert_in_range(chunks, 1, CHUNKS / 4);

    client_order(&other, 1, "b");
    worker_finish(1, "done");
    HEAR(other.link, run_replies);

    for (unsigned taken = chunks; taken > 0; chunks += taken = COUNT(slow.link, run_replies))
        SAY(slow.link, run_taken, taken * (sizeof(run_replies_t) + CHUNK_BYTES));
    assert_int_equal(chunks, CHUNKS);
}

static void a_blocked_client_gives_up_its_slot_to_a_starving_one_and_loses_nothing(void **state)
{
    open_job();
    client_t blocked = begin_flood(), other = BEGIN_RUN(SLOTS);
    fake_pass(1);
    assert_int_equal(client_count_slots(&other), SLOTS - 1);
    SAY(other.link, run_starving, true);
    fake_pass(1);
    assert_int_equal(client_count_slots(&other), SLOTS);

    unsigned chunks = 0;
    for (unsigned taken; (taken = COUNT(blocked.link, run_replies)) > 0; chunks += taken) {
        assert_in_range(taken, 1, CHUNKS / 4);
        SAY(blocked.link, run_taken, taken * (sizeof(run_replies_t) + CHUNK_BYTES));
    }
    assert_int_equal(chunks, CHUNKS);
}

static void a_blocked_client_whose_output_cannot_be_kept_is_told_so(void **state)
{
    open_job();
    client_t blocked = begin_flood(), other = BEGIN_RUN(SLOTS);
    setenv("TMPDIR", "/dev/null", 1);
    SAY(other.link, run_starving, true);
    fake_pass(1);
    unsetenv("TMPDIR");
    assert_contains(HEAR(blocked.link, client_note)->text, "cannot keep unread output in /dev/null");
    assert_int_equal(client_count_slots(&other), SLOTS);
}

static void the_end_of_a_slow_client_frees_its_workers(void **state)
{
    open_job();
    fake_hang_up(begin_flood().link);
    client_t next = BEGIN_RUN(SLOTS);
    assert_int_equal(client_count_slots(&next), SLOTS);
}

static void a_bad_message_costs_only_its_client(void **state)
{
    const message_t messages[] = {MSG(run_open),
                                  MSG(run_orders, .slot = SLOTS, .commands = 1),
                                  MSG(run_shun, .node = 2),
                                  MSG(run_print),
                                  MSG(run_close, .longest.node = 2),
                                  MSG(run_close, .tallies = bytes_of_text("noise")),
                                  MSG(run_replies)};
    for (size_t i = 0; i < sizeof messages / sizeof *messages; i++) {
        open_job();
        client_t bad = BEGIN_RUN(SLOTS), good = BEGIN_RUN(SLOTS);
        fake_say(bad.link, messages[i]);
        assert_true(fake_is_cut(bad.link));
        assert_int_equal(client_count_slots(&good), SLOTS);
    }
}

static void a_client_must_have_an_open_run(void **state)
{
    const message_t messages[] = {MSG(run_orders), MSG(run_want), MSG(run_shun), MSG(run_print),
                                  MSG(run_close)};
    for (size_t i = 0; i < sizeof messages / sizeof *messages; i++) {
        OPEN(1, 1);
        link_t *without_run = fake_client(), *waiting = client_open((run_open_t){0}).link;
        fake_say(without_run, messages[i]);
        fake_say(waiting, messages[i]);
        assert_true(fake_is_cut(without_run) && fake_is_cut(waiting));
    }
}

static void replies_that_nobody_awaits_are_dropped(void **state)
{
    open_job();
    SAY(worker[0], run_replies, .run = 1, .finished = 1);
    client_t client = BEGIN_RUN(SLOTS);
    client_order(&client, 0, "a");
    SAY(worker[0], run_replies, .run = 99, .finished = 1);
    SAY(worker[1], run_replies, .run = 1, .finished = 1);
    assert_null(TAKE(client.link, run_replies));
    client_close(&client);
    assert_null(TAKE(client.link, run_closed));
    SAY(worker[0], run_replies, .run = 1, .finished = UINT32_MAX);
    HEAR(client.link, run_closed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_runs_get_half_of_the_slots_each),
        cmocka_unit_test(a_run_that_wants_little_leaves_the_rest),
        cmocka_unit_test(a_busy_slot_passes_on_only_when_its_command_has_ended),
        cmocka_unit_test(a_run_that_cannot_answer_keeps_no_idle_slot),
        cmocka_unit_test(runs_that_outnumber_the_slots_take_turns),
        cmocka_unit_test(each_run_has_its_own_setup_and_gets_only_its_own_output),
        cmocka_unit_test(a_run_cannot_touch_anothers_command),
        cmocka_unit_test(a_client_that_goes_has_its_commands_ended_and_leaves_nothing_to_its_successor),
        cmocka_unit_test(a_command_that_never_ends_does_not_hold_up_later_runs_for_ever),
        cmocka_unit_test(a_failure_belongs_to_one_run),
        cmocka_unit_test(the_messages_of_a_report_do_not_grow_with_the_nodes),
        cmocka_unit_test(every_run_hears_of_a_lost_node),
        cmocka_unit_test(a_node_that_one_run_shuns_goes_to_the_other),
        cmocka_unit_test(only_the_run_that_waits_for_a_silent_worker_hears_of_it),
        cmocka_unit_test(a_slow_client_holds_back_only_its_own_output),
        cmocka_unit_test(a_blocked_client_gives_up_its_slot_to_a_starving_one_and_loses_nothing),
        cmocka_unit_test(a_blocked_client_whose_output_cannot_be_kept_is_told_so),
        cmocka_unit_test(the_end_of_a_slow_client_frees_its_workers),
        cmocka_unit_test(a_bad_message_costs_only_its_client),
        cmocka_unit_test(a_client_must_have_an_open_run),
        cmocka_unit_test(replies_that_nobody_awaits_are_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
