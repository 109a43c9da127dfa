// SPDX-License-Identifier: GPL-2.0-or-later
#include "fake.h"
#include "services/owners/messages.h"
#include "services/usage/launchers.h"
#include "services/usage/messages.h"

static usage_t *usage(void)
{
    return fake_services()->usage;
}

static record_t *open_step(void)
{
    OPEN(2, 2, .halves = FAKE_ROOT_ALONE);
    return usage_step(usage());
}

// The share of the node's time, over the whole report.
static double share_of(const report_t *report, uint32_t id, report_use_t use)
{
    double seconds = 0;
    for (int i = 0; i * report->interval_s < report->elapsed_s; i++)
        seconds += report->nodes[id].timeline->percent[use][i] / 100.0 *
                   fmin(report->interval_s, report->elapsed_s - i * report->interval_s);
    return seconds / report->elapsed_s;
}

static void a_step_without_work_has_no_counts(void **state)
{
    record_t *record = open_step();
    fake_pass(3);
    const report_t *report = fake_report(record);
    assert_int_equal(report->job, FAKE_JOB);
    assert_near(report->elapsed_s, 3, 0.01);
    assert_int_equal(report->node_count, 2);
    assert_string_equal(report->nodes[1].name, "n1");
    assert_int_equal(report->nodes[1].items, -1);
    assert_true(isnan(report->nodes[1].idle) && isnan(report->nodes[1].yielded_s));
    assert_null(report->problem);
}

static void idleness_counts_only_while_a_work_runs(void **state)
{
    record_t *record = open_step();
    fake_pass(5);
    record_begin_work(record);
    fake_pass(10);
    record_stop_work(record);
    fake_pass(5);
    record_add_items(record, 0, 30, 20);
    record_add_items(record, 1, 10, 5);
    record_note_busy(record, 0, UINT8_MAX);
    record_close_work(record);
    const report_t *report = fake_report(record);
    assert_near(report->work_s, 10, 0.01);
    assert_int_equal(report->nodes[0].items, 30);
    assert_near(report->nodes[0].idle, 0, 0.01);
    assert_near(report->nodes[1].idle, 0.75, 0.01);
    assert_near(share_of(report, 0, REPORT_WORK), 0.5, 0.02);
    assert_near(share_of(report, 1, REPORT_IDLE), 0.5, 0.02);
}

static void the_owners_turn_is_yielded_and_not_idle(void **state)
{
    record_t *record = open_step();
    record_begin_work(record);
    SAY(fake_nodes_end(1), owner_news, WIRE_OWNER_BUSY);
    fake_pass(4);
    SAY(fake_nodes_end(1), owner_news, WIRE_OWNER_AWAY);
    fake_pass(6);
    record_add_items(record, 1, 1, 12);
    record_close_work(record);
    const report_t *report = fake_report(record);
    assert_near(report->nodes[1].yielded_s, 4, 0.01);
    assert_near(report->nodes[1].idle, 0, 0.01);
    assert_near(share_of(report, 1, REPORT_YIELDED), 0.4, 0.02);
}

static void a_lost_task_takes_its_share_of_the_timeline(void **state)
{
    record_t *record = open_step();
    record_begin_work(record);
    fake_pass(5);
    record_set_lost(record, 1, 1);
    fake_pass(5);
    record_close_work(record);
    assert_near(share_of(fake_report(record), 1, REPORT_LOST), 0.25, 0.02);
    record_set_outcome(record, &(record_outcome_t){.hides_losses = true});
    assert_near(share_of(fake_report(record), 1, REPORT_LOST), 0, 0);
}

static void each_run_has_its_own_number_clock_and_counts(void **state)
{
    open_step();
    SAY(fake_nodes_end(0), owner_news, WIRE_OWNER_BUSY);
    record_t *first = usage_open(usage(), 0);
    record_begin_work(first);
    record_add_items(first, 0, 5, 1);
    fake_pass(10);
    record_t *second = usage_open(usage(), 1);
    record_begin_work(second);
    fake_pass(2);
    assert_int_equal(fake_report(first)->run, 1);
    assert_near(fake_report(first)->nodes[0].yielded_s, 12, 0.01);
    usage_close(first);
    SAY(fake_nodes_end(0), owner_news, WIRE_OWNER_AWAY);
    const report_t *report = fake_report(second);
    assert_int_equal(report->run, 2);
    assert_near(report->elapsed_s, 3, 0.01);
    assert_near(report->nodes[0].yielded_s, 2, 0.01);
    assert_int_equal(report->nodes[0].items, 0);
}

static void lists_add_their_failures_and_keep_the_longest_command(void **state)
{
    record_t *record = open_step();
    char command[] = "slow";
    record_begin_work(record);
    record_add_commands(record, &(report_commands_t){1, .longest = {3, command, "n1", 9}});
    memset(command, 'x', strlen(command));
    record_add_commands(record, &(report_commands_t){2, .longest = {4, "quick", "n0", 1}});
    const report_commands_t *commands = fake_report(record)->commands;
    assert_int_equal(commands->failed, 3);
    assert_int_equal(commands->longest.number, 3);
    assert_string_equal(commands->longest.command, "slow");
}

static void a_problem_is_never_erased_and_outranks_a_recovery(void **state)
{
    record_t *record = open_step();
    record_set_outcome(record, &(record_outcome_t){.problem = "it failed"});
    record_set_outcome(record, &(record_outcome_t){.recovered = "all is well"});
    assert_string_equal(fake_report(record)->problem, "it failed");
    assert_null(fake_report(record)->recovered);
}

static void nodes_that_never_joined_are_counted_in_the_problem(void **state)
{
    OPEN(3, 1, .halves = FAKE_ROOT_ALONE, .joins_late = true);
    fake_join(1);
    fake_pass(1);
    const report_t *report = fake_report(usage_step(usage()));
    assert_int_equal(report->node_count, 1);
    assert_string_equal(report->nodes[0].name, "n1");
    assert_contains(report->problem, "2 of 3 nodes sent no figures");
}

static void only_the_plugin_prints_a_report_that_is_also_saved(void **state)
{
    usage_wishes_t wishes = usage_wishes(&(launch_t){.starter = LAUNCH_BY_PLUGIN, .report = "r.json"});
    assert_true(wishes.is_printed);
    assert_string_equal(wishes.pattern, "r.json");
    wishes = usage_wishes(&(launch_t){.starter = LAUNCH_BY_TASK, .report = "r.json"});
    assert_false(wishes.is_printed);
    assert_string_equal(wishes.pattern, "r.json");
    wishes = usage_wishes(&(launch_t){.starter = LAUNCH_BY_TASK, .report = "-"});
    assert_true(wishes.is_printed);
    assert_string_equal(wishes.pattern, "");
    wishes = usage_wishes(&(launch_t){.starter = LAUNCH_BY_PLUGIN, .report = "none"});
    assert_false(wishes.is_wanted || wishes.is_printed || *wishes.pattern);
}

// The node has kept one CPU busy for so long.
static void say_figures(uint32_t id, usage_figures_t figures, double length_s)
{
    wire_measured_t measured = {length_s, wire_resources_unknown()};
    measured.resources.cpu_s = length_s;
    for (int i = 0; i * wire_strip_bin_s(length_s) < length_s; i++)
        measured.resources.series[WIRE_SERIES_CPU][i] = 1;
    wire_writer_t bytes = {0};
    wire_put_measured(&bytes, &measured);
    figures.measured = bytes_of(&bytes);
    fake_say(fake_nodes_end(id), (message_t){&usage_figures_type, &figures});
    wire_writer_free(&bytes);
}

typedef struct {
    uint32_t tasks;
    wire_resources_t used;
    bool other_has_figures;
} second_node_t;

static void take_second_node(void *taker, const report_t *report)
{
    *(second_node_t *)taker =
        (second_node_t){report->nodes[1].tasks, *report->nodes[1].used, report->nodes[0].used};
}

static void a_lost_node_keeps_its_latest_figures_at_the_time_that_they_cover(void **state)
{
    record_t *record = open_step();
    fake_pass(20);
    say_figures(1, (usage_figures_t){0}, 4);
    fake_pass(14);
    // This one was 2 s on its way.
    say_figures(1, (usage_figures_t){.ranks = 5}, 16);
    fake_lose(1, false);
    fake_pass(26);
    second_node_t node;
    record_report(record, take_second_node, &node);
    assert_false(node.other_has_figures);
    assert_int_equal(node.tasks, 5);
    assert_near(node.used.cpu_s, 16, 0.01);
    for (int second = 0; second < 60; second++)
        if (second != 15 && second != 32)
            assert_near(node.used.series[WIRE_SERIES_CPU][second], second >= 16 && second < 32, 0.01);
}

static void a_run_awaits_the_last_figures_of_nodes_that_measure_and_live(void **state)
{
    OPEN(3, 1, .halves = FAKE_ROOT_ALONE, .report = "r.json");
    say_figures(0, (usage_figures_t){0}, 0);
    say_figures(1, (usage_figures_t){0}, 0);
    record_t *record = usage_open(usage(), 0);
    fake_settle();
    assert_int_equal(HEAR(fake_nodes_end(0), usage_begin)->run, 1);
    record_note_close(record);
    fake_settle();
    assert_int_equal(HEAR(fake_nodes_end(0), usage_end)->run, 1);
    fake_lose(1, false);
    say_figures(0, (usage_figures_t){.run = 1}, 1);
    assert_true(isfinite(record_settles_s(record)));
    say_figures(0, (usage_figures_t){.run = 1, .is_last = true}, 1);
    assert_true(record_settles_s(record) == -INFINITY);
}

static void launchers_are_known_by_name_but_a_users_script_is_none(void **state)
{
    assert_int_equal(launchers_role(&(process_t){.name = "mpirun.openmpi"}), ROLE_MPIRUN);
    assert_int_equal(launchers_role(&(process_t){.name = "prterun"}), ROLE_MPIRUN);
    assert_int_equal(launchers_role(&(process_t){.name = "hydra_pmi_proxy"}), ROLE_DAEMON);
    assert_int_equal(launchers_role(&(process_t){.name = "mpirun.sh"}), ROLE_OTHER);
    assert_int_equal(launchers_role(&(process_t){.name = "mpirun_all"}), ROLE_OTHER);
    assert_int_equal(launchers_role(&(process_t){.name = "run"}), ROLE_OTHER);
    assert_int_equal(launchers_role(&(process_t){.name = ".hidden"}), ROLE_OTHER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_without_work_has_no_counts),
        cmocka_unit_test(idleness_counts_only_while_a_work_runs),
        cmocka_unit_test(the_owners_turn_is_yielded_and_not_idle),
        cmocka_unit_test(a_lost_task_takes_its_share_of_the_timeline),
        cmocka_unit_test(each_run_has_its_own_number_clock_and_counts),
        cmocka_unit_test(lists_add_their_failures_and_keep_the_longest_command),
        cmocka_unit_test(a_problem_is_never_erased_and_outranks_a_recovery),
        cmocka_unit_test(nodes_that_never_joined_are_counted_in_the_problem),
        cmocka_unit_test(only_the_plugin_prints_a_report_that_is_also_saved),
        cmocka_unit_test(a_lost_node_keeps_its_latest_figures_at_the_time_that_they_cover),
        cmocka_unit_test(a_run_awaits_the_last_figures_of_nodes_that_measure_and_live),
        cmocka_unit_test(launchers_are_known_by_name_but_a_users_script_is_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
