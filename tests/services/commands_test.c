// SPDX-License-Identifier: GPL-2.0-or-later
// The course of a run, from its opening to its report.
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "fake_ranks.h"
#include "fake_workers.h"

static const report_t *expect_end(bool fails)
{
    bool has_failed;
    const report_t *report = fake_end(&has_failed);
    assert_int_equal(has_failed, fails);
    return report;
}

static void a_run_waits_for_the_workers_and_then_hears_of_the_nodes(void **state)
{
    OPEN(2, 2, .speeds = {1, 3});
    client_t client = client_open((run_open_t){.wanted_slots = 1});
    assert_null(TAKE(client.link, run_roster));
    workers_come(WORKERS_FOR_JOB);
    wire_reader_t nodes = bytes_reader(HEAR(client.link, run_roster)->nodes);
    run_node_t node;
    assert_true(message_next(&nodes, &run_node_type, &node) && message_next(&nodes, &run_node_type, &node));
    assert_string_equal(node.name, "n1");
    assert_int_equal(node.tasks, 2);
    assert_near(node.speed, 3, 0);
    assert_int_equal(client_count_slots(&client), 4);
}

static void the_first_slot_is_on_the_fastest_node(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_JOB, 2, 2, .speeds = {1, 3});
    client_t client = BEGIN_RUN(9, .most_slots = 1);
    assert_int_equal(client_count_slots(&client), 1);
    client_order(&client, client_first_slot(&client), "a");
    assert_string_equal(HEAR(worker[2], run_orders)->orders.data, "a");
}

static void a_worker_gets_the_setup_once_and_its_replies_bear_the_slot(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_JOB, 2, 2);
    client_t client = BEGIN_RUN(4, .timeout_s = 9, .caller = bytes_of_text("caller"));
    for (int i = 0; i < 2; i++) {
        client_order(&client, 2, "a");
        worker_finish(2, "done");
        const run_replies_t *replies = HEAR(client.link, run_replies);
        assert_true(replies->slot == 2 && replies->finished == 1);
        assert_string_equal(replies->replies.data, "done");
    }
    const run_setup_t *setup = HEAR(worker[2], run_setup);
    assert_near(setup->timeout_s, 9, 0);
    assert_string_equal(setup->caller.data, "caller");
    assert_null(TAKE(worker[2], run_setup));
    assert_null(TAKE(worker[3], run_setup));
}

static void a_run_is_closed_only_when_its_commands_have_ended(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_JOB, 2, 1);
    client_t client = BEGIN_RUN(2);
    client_order(&client, 1, "a");
    SAY(client.link, run_close, .signal = SIGINT);
    HEAR(worker[1], run_end);
    assert_null(TAKE(worker[0], run_end));
    assert_null(TAKE(client.link, run_closed));
    worker_finish(1, "back");
    HEAR(client.link, run_closed);
    assert_null(TAKE(client.link, run_replies));
}

static void no_timer_runs_between_runs(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_JOB, 2, 2, .is_shared = true);
    for (int round = 0; round < 3; round++) {
        client_t first = BEGIN_RUN(4), second = BEGIN_RUN(4);
        client_close(&first);
        fake_hang_up(first.link);
        fake_hang_up(second.link);
        fake_pass(1);
        assert_int_equal(fake_timers(), 0);
    }
}

static void each_run_of_a_job_has_a_report_of_its_own(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_JOB, 2, 1, .report = "r.json");
    for (uint32_t run = 1; run <= 2; run++) {
        client_t client = BEGIN_RUN(2, .command = "sdwm run list");
        fake_pass(4);
        wire_writer_t tallies = {0};
        message_put(&tallies, MSG(run_tally, .commands = run, .busy_s = 4));
        message_put(&tallies, MSG(run_tally, .commands = 10, .busy_s = 1));
        SAY(client.link, run_close, .is_whole = true, .failed = 1, .longest = {3, 2.5, 1, "slow"},
            .tallies = bytes_of(&tallies));
        wire_writer_free(&tallies);
        const report_t *report = client_report(&client);
        assert_int_equal(report->run, run);
        assert_string_equal(report->command, "sdwm run list");
        assert_near(report->elapsed_s, 4, 0.01);
        assert_int_equal(report->nodes[0].items, run);
        assert_near(report->nodes[1].idle, 0.75, 0.01);
        assert_int_equal(report->commands->failed, 1);
        assert_string_equal(report->commands->longest.node, "n1");
        assert_null(report->problem);
    }
}

static void the_report_of_a_client_that_has_gone_is_saved_in_its_folder(void **state)
{
    char folder[] = "/tmp/dwm-test-XXXXXX", path[sizeof folder + sizeof "/r.json"], text[16384] = "";
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/r.json", folder);
    OPEN_WORKERS(WORKERS_FOR_JOB, 1, 1, .report = "r.json");
    client_t client = BEGIN_RUN(1, .folder = folder);
    fake_pass(1);
    fake_hang_up(client.link);
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    assert_true(fread(text, 1, sizeof text - 1, file) > 0);
    fclose(file);
    assert_true(unlink(path) == 0 && rmdir(folder) == 0);
    assert_contains(text, "the work is incomplete: sdwm was ended from outside");
}

static void a_dead_worker_is_told_and_its_slot_takes_no_orders(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_JOB, 2, 2, .report = "r.json");
    client_t client = BEGIN_RUN(4);
    client_order(&client, 3, "a");
    fake_hang_up(worker[3]);
    const run_loss_t *loss = HEAR(client.link, run_loss);
    assert_true(loss->node == 1 && loss->task == 1 && !loss->is_of_node);
    client_order(&client, 3, "b");
    assert_string_equal(HEAR(client.link, run_refused)->orders.data, "b");
    client_close(&client);
    assert_contains(client_report(&client)->recovered, "rank 3 on n1 died");
    assert_string_equal(fake_outside.listened, "");
    assert_true(fake_is_cut(client_open((run_open_t){0}).link));
}

static void a_closing_run_does_not_wait_for_a_lost_node(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_JOB, 2, 1);
    client_t client = BEGIN_RUN(2);
    client_order(&client, 1, "a");
    client_close(&client);
    fake_lose(1, true);
    HEAR(client.link, run_closed);
}

static void a_later_run_hears_of_earlier_losses_but_is_not_marked_by_them(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_JOB, 2, 2, .report = "r.json");
    fake_lose(1, true);
    client_t client = BEGIN_RUN(4);
    assert_int_equal(COUNT(client.link, run_loss), 2);
    assert_int_equal(client_count_slots(&client), 2);
    client_close(&client);
    assert_null(client_report(&client)->recovered);
}

static void a_run_hears_of_owners_who_are_there_or_who_come(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_STEP, 2, 1, .is_shared = true);
    fake_outside.owners[1] = WIRE_OWNER_BUSY;
    fake_pass(1);
    client_t client = BEGIN_RUN(2);
    const run_owner_t *news = HEAR(client.link, run_owner);
    assert_true(news->node == 1 && news->is_needed);
    fake_outside.owners[1] = WIRE_OWNER_AWAY;
    fake_pass(1);
    assert_false(HEAR(client.link, run_owner)->is_needed);
}

static void waiting_runs_hear_why_no_workers_will_come(void **state)
{
    OPEN(2, 1);
    worker_come(0, WORKERS_FOR_JOB);
    client_t first = client_open((run_open_t){0}), second = client_open((run_open_t){0});
    fake_trouble("a node has no broker");
    assert_string_equal(HEAR(first.link, refusal)->reason, "a node has no broker");
    assert_string_equal(HEAR(second.link, refusal)->reason, "a node has no broker");
}

static void a_client_that_goes_while_it_waits_leaves_no_run(void **state)
{
    OPEN(2, 1);
    fake_hang_up(client_open((run_open_t){0}).link);
    workers_come(WORKERS_FOR_JOB);
    assert_int_equal(fake_timers(), 0);
}

static void a_steps_runs_follow_each_other_and_share_its_report(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_STEP, 2, 1);
    client_t first = BEGIN_RUN(2), second = client_open((run_open_t){0});
    SAY(first.link, run_close, .is_whole = true, .failed = 1);
    assert_int_equal(HEAR(first.link, run_closed)->report.size, 0);
    assert_null(TAKE(second.link, run_roster));
    workers_come(WORKERS_FOR_STEP);
    HEAR(second.link, run_roster);
    SAY(second.link, run_close, .is_whole = true, .failed = 2);
    assert_int_equal(expect_end(false)->commands->failed, 3);
}

static void a_steps_client_that_vanishes_fails_the_step_for_good(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_STEP, 2, 1);
    fake_hang_up(BEGIN_RUN(2).link);
    assert_true(HEAR(worker[1], worker_dismiss)->has_failed);
    workers_come(WORKERS_FOR_STEP);
    client_t client = BEGIN_RUN(2);
    client_close(&client);
    assert_false(HEAR(worker[1], worker_dismiss)->has_failed);
    assert_contains(expect_end(true)->problem, "sdwm was ended from outside");
}

static void a_step_that_has_lost_all_workers_has_failed(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_STEP, 2, 1);
    client_t client = BEGIN_RUN(2);
    fake_hang_up(worker[1]);
    fake_hang_up(worker[0]);
    SAY(client.link, run_close, .is_whole = false);
    assert_contains(expect_end(true)->problem, "rank 1 on n1 died, and no task is left");
}

static void a_signal_to_the_job_is_no_loss(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_STEP, 2, 1);
    client_t client = BEGIN_RUN(2);
    SAY(worker[1], worker_gone, .signal = SIGTERM);
    assert_int_equal(HEAR(client.link, run_loss)->signal, SIGTERM);
    SAY(client.link, run_close, .signal = SIGTERM);
    assert_contains(expect_end(false)->problem, "stopped by signal 15");
}

static void the_steps_end_closes_runs_that_still_have_commands(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_JOB, 2, 1, .report = "r.json");
    client_t first = BEGIN_RUN(1), second = BEGIN_RUN(1);
    client_order(&first, client_first_slot(&first), "a");
    client_order(&second, client_first_slot(&second), "b");
    expect_end(false);
    assert_contains(client_report(&first)->problem, "the work is incomplete");
    assert_contains(client_report(&second)->problem, "the work is incomplete");
}

static void a_failed_program_does_not_fail_a_later_run_of_the_step(void **state)
{
    OPEN_PROGRAM(2, 1);
    rank_enter(0, LOOP(1));
    rank_enter(1, LOOP(2));
    ranks_expect_failure("ranks disagree");
    rank_kill(0);
    rank_kill(1);
    workers_come(WORKERS_FOR_STEP);
    client_t client = BEGIN_RUN(2);
    client_order(&client, 1, "a");
    worker_finish(1, "done");
    HEAR(client.link, run_replies);
    client_close(&client);
    assert_false(HEAR(worker[1], worker_dismiss)->has_failed);
    assert_contains(expect_end(true)->problem, "ranks disagree");
}

static void the_advice_on_no_kill_comes_once_in_a_job(void **state)
{
    char text[WIRE_PLACEMENT_MAX_TEXT];
    wire_placement_encode(
        &(wire_placement_t){
            .job = FAKE_JOB, .policy = "fast", .profile = "mixed", .chosen_count = 2, .is_fragile = true},
        text);
    setenv(WIRE_PLACEMENT_ENV, text, 1);
    OPEN_WORKERS(WORKERS_FOR_JOB, 2, 1);
    client_t first = BEGIN_RUN(1), second = BEGIN_RUN(1);
    SAY(second.link, run_is_long);
    SAY(first.link, run_is_long);
    unsetenv(WIRE_PLACEMENT_ENV);
    assert_contains(HEAR(second.link, client_note)->text, "--no-kill");
    assert_null(TAKE(first.link, client_note));
}

static void a_malformed_summary_does_not_pass_for_a_whole_run(void **state)
{
    OPEN_WORKERS(WORKERS_FOR_STEP, 2, 1);
    SAY(BEGIN_RUN(2).link, run_close, .is_whole = true, .tallies = bytes_of_text("noise"));
    assert_contains(expect_end(true)->problem, "the work is incomplete");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_waits_for_the_workers_and_then_hears_of_the_nodes),
        cmocka_unit_test(the_first_slot_is_on_the_fastest_node),
        cmocka_unit_test(a_worker_gets_the_setup_once_and_its_replies_bear_the_slot),
        cmocka_unit_test(a_run_is_closed_only_when_its_commands_have_ended),
        cmocka_unit_test(no_timer_runs_between_runs),
        cmocka_unit_test(each_run_of_a_job_has_a_report_of_its_own),
        cmocka_unit_test(the_report_of_a_client_that_has_gone_is_saved_in_its_folder),
        cmocka_unit_test(a_dead_worker_is_told_and_its_slot_takes_no_orders),
        cmocka_unit_test(a_closing_run_does_not_wait_for_a_lost_node),
        cmocka_unit_test(a_later_run_hears_of_earlier_losses_but_is_not_marked_by_them),
        cmocka_unit_test(a_run_hears_of_owners_who_are_there_or_who_come),
        cmocka_unit_test(waiting_runs_hear_why_no_workers_will_come),
        cmocka_unit_test(a_client_that_goes_while_it_waits_leaves_no_run),
        cmocka_unit_test(a_steps_runs_follow_each_other_and_share_its_report),
        cmocka_unit_test(a_steps_client_that_vanishes_fails_the_step_for_good),
        cmocka_unit_test(a_step_that_has_lost_all_workers_has_failed),
        cmocka_unit_test(a_signal_to_the_job_is_no_loss),
        cmocka_unit_test(the_steps_end_closes_runs_that_still_have_commands),
        cmocka_unit_test(a_failed_program_does_not_fail_a_later_run_of_the_step),
        cmocka_unit_test(the_advice_on_no_kill_comes_once_in_a_job),
        cmocka_unit_test(a_malformed_summary_does_not_pass_for_a_whole_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
