// SPDX-License-Identifier: MIT
#include "unit.h"

#include "report/advice.h"
#include "report/rows.h"

enum {
    NODES = 4,
    SECONDS = 60,
};

static report_timeline_t timelines[NODES];
static report_node_t nodes[NODES];
static report_t report;
static report_commands_t commands;

static void spend(int node, int from_s, int to_s, report_use_t use)
{
    for (int other = 0; other < REPORT_USE_COUNT; other++)
        memset(&timelines[node].percent[other][from_s], other == (int)use ? 100 : 0, to_s - from_s);
}

static void spend_all(int from_s, int to_s, report_use_t use)
{
    for (int i = 0; i < NODES; i++)
        spend(i, from_s, to_s, use);
}

// Nodes of speeds 1 to 4, that work all the time at their benchmarks.
static int flawless_step(void **state)
{
    static const char *const names[] = {"n5", "n6", "n7", "n8"};
    for (int i = 0; i < NODES; i++)
        nodes[i] =
            (report_node_t){names[i], 2, i + 1, 0, i + 1, 600 * (i + 1), 0, NAN, &timelines[i], .used = NULL};
    spend_all(0, SECONDS, REPORT_WORK);
    report = (report_t){
        .elapsed_s = SECONDS, .interval_s = 1, .work_s = SECONDS, .nodes = nodes, .node_count = NODES};
    return 0;
}

// The one line of advice, or "" for none.
static const char *advice(void)
{
    static report_advice_t given;
    assert_true(report_advise(&report, &given));
    if (given.count > 1)
        fail_msg("both \"%s\" and \"%s\"", given.lines[0], given.lines[1]);
    return given.count ? given.lines[0] : "";
}

static void a_good_step_gets_none(void **state)
{
    assert_string_equal(advice(), "");
    nodes[2].items *= 0.7;
    assert_string_equal(advice(), "");
    report = (report_t){0};
    assert_string_equal(advice(), "");
}

static void a_node_far_below_its_benchmark_is_named_as_an_estimate(void **state)
{
    nodes[2].items /= 3;
    assert_contains(advice(), "n7 ran at about a third of its benchmark");
    assert_contains(advice(), "load that came later");
    nodes[2].items /= 3;
    assert_contains(advice(), "n7 ran at about 11% of its benchmark");
    nodes[2].items = 900;
    nodes[3].items = 1200;
    assert_contains(advice(), "n[7-8] ran at about half of their benchmark");
}

static void load_that_was_known_is_given_as_the_cause(void **state)
{
    nodes[2].items /= 4;
    nodes[2].load = 3;
    nodes[2].usable /= 4;
    assert_contains(advice(), "Local load at the start accounts for that");
    nodes[2].items /= 4;
    assert_contains(advice(), "load that came later");
}

static void a_node_is_not_judged_on_weak_figures(void **state)
{
    for (int flaw = 0; flaw < 7; flaw++) {
        flawless_step(state);
        nodes[2].items = flaw == 0 ? 20 : 600;
        nodes[2].speed = flaw == 1 ? NAN : nodes[2].speed;
        nodes[2].yielded_s = flaw == 2 ? 5 : NAN;
        report.elapsed_s = report.work_s = flaw == 3 ? 1 : SECONDS;
        report.problem = flaw == 4 ? "it broke off" : NULL;
        spend(2, flaw == 5 ? 20 : SECONDS, SECONDS, REPORT_LOST);
        report.nodes = nodes + (flaw == 6 ? 2 : 0);
        report.node_count = flaw == 6 ? 1 : NODES;
        assert_string_equal(advice(), "");
    }
}

static void one_node_with_a_gpu_does_not_make_the_others_slow(void **state)
{
    nodes[0].items *= 50;
    assert_string_equal(advice(), "");
}

static void work_that_ignores_speed_blames_no_node(void **state)
{
    for (int i = 0; i < NODES; i++)
        nodes[i].items = 1000 + 20 * i;
    assert_contains(advice(), "at about one rate");
}

static void idle_from(int from_s)
{
    for (int i = 1; i < NODES; i++) {
        spend(i, from_s, SECONDS, REPORT_IDLE);
        nodes[i].idle = 1 - (double)from_s / SECONDS;
        nodes[i].items = 10 * from_s * (i + 1);
    }
}

static void idleness_is_traced_to_a_tail_or_to_too_few_items(void **state)
{
    idle_from(50);
    assert_string_equal(advice(), "");
    idle_from(20);
    assert_contains(advice(), "idle for 50% of the work, mostly while the last items ran");
    for (int i = 1; i < NODES; i++) {
        spend(i, 0, 40, REPORT_IDLE);
        spend(i, 40, SECONDS, REPORT_WORK);
    }
    assert_contains(advice(), "may be as fast with fewer tasks");
    for (int i = 0; i < NODES; i++)
        nodes[i].items = 3;
    // Tasks that never work all at once are held back by something else, such as -j.
    spend(0, 40, SECONDS, REPORT_IDLE);
    for (int i = 2; i < NODES; i++)
        spend(i, 40, SECONDS, REPORT_IDLE);
    assert_contains(advice(), "may be as fast with fewer tasks");
    spend_all(0, 20, REPORT_WORK);
    assert_contains(advice(), "12 items are too few for 8 tasks");
}

static void lost_nodes_are_not_taken_for_bad_balance(void **state)
{
    idle_from(20);
    for (int i = 1; i < NODES; i++)
        spend(i, 20, SECONDS, REPORT_LOST);
    assert_string_equal(advice(), "");
}

static void time_around_the_work_is_named_if_it_is_much(void **state)
{
    report.work_s = 20;
    assert_contains(advice(), "67% of the step passed before, between or after");
    spend(0, 0, 20, REPORT_YIELDED);
    assert_string_equal(advice(), "");
    spend_all(0, 30, REPORT_STARTUP);
    assert_contains(advice(), "Start-up took 30.0 s, 50% of the step");
    report.elapsed_s = report.work_s = 1;
    assert_string_equal(advice(), "");
}

static void redone_and_yielded_time_are_named(void **state)
{
    spend(0, 0, 24, REPORT_REDONE);
    assert_contains(advice(), "10% of the step's task time was spent on work that did not count");
    spend(0, 0, 24, REPORT_YIELDED);
    nodes[0].yielded_s = 24;
    assert_contains(advice(), "n5 yielded to its owner for 40% of the step");
}

// All nodes run like commands all the time. Each waits, and computes for so long at speed 1. A node that is
// slow through a CPU quota gives a command only a part of a core of speed `core`; 0 is for nodes without
// quotas.
static void run_commands(double wait_s, double compute_s, double core)
{
    commands = (report_commands_t){.longest = {7, "fit 7", "n5", wait_s + compute_s}};
    report.commands = &commands;
    for (report_node_t *node = nodes; node < nodes + NODES; node++) {
        node->run_s = node->tasks * SECONDS;
        node->items = node->run_s / (wait_s + compute_s / node->speed);
        node->cpu_s = node->items * compute_s / (core ? core : node->speed);
    }
}

static void commands_that_wait_make_no_node_seem_slow(void **state)
{
    static const double waits_s[] = {0, 0.01, 0.05, 0.2, 1}, cores[] = {0, 16, 40};
    for (size_t i = 0; i < 75; i++) {
        flawless_step(state);
        nodes[3].speed = nodes[3].usable = 16;
        run_commands(waits_s[i % 5], 0.001 + waits_s[i / 15], cores[i / 5 % 3]);
        assert_null(strstr(advice(), "ran at"));
    }
    run_commands(0.05, 0.001, 0);
    assert_string_equal(advice(), "");
    nodes[1].items /= 4;
    assert_string_equal(advice(), "");
}

static void computing_commands_show_a_loaded_node_with_or_without_quotas(void **state)
{
    for (int core = 0; core <= 10; core += 10) {
        run_commands(0, 0.2, core);
        assert_string_equal(advice(), "");
        nodes[3].items /= 3;
        nodes[3].cpu_s /= 3;
        assert_contains(advice(), "n8 ran at about a third of its benchmark");
    }
}

static void advice_on_commands_never_calls_them_items(void **state)
{
    run_commands(0, 0.2, 0);
    nodes[3].items /= 3;
    assert_contains(advice(), "all commands are equally hard");
    run_commands(0, 0.2, 0);
    idle_from(20);
    assert_contains(advice(), "the last commands ran. Split long commands");
    for (int i = 0; i < NODES; i++)
        nodes[i].items = 3;
    assert_contains(advice(), "12 commands are too few");
    flawless_step(state);
    run_commands(0, 0.2, 0);
    spend(0, 0, 24, REPORT_REDONE);
    assert_contains(advice(), "Shorter commands");
}

static void unequal_or_failing_commands_give_no_rates(void **state)
{
    run_commands(0, 0.2, 0);
    nodes[3].items /= 3;
    commands.failed = 1000;
    assert_string_equal(advice(), "");
    assert_true(isnan(report_summary(&report).equal_split_s));
    commands.failed = 0;
    nodes[3].run_sd_s = 1;
    assert_string_equal(advice(), "");
    assert_true(isnan(report_summary(&report).equal_split_s));
}

static void no_estimate_beats_the_longest_command_which_is_named(void **state)
{
    run_commands(0.05, 0, 0);
    idle_from(5);
    commands.longest.run_s = 58;
    assert_contains(
        advice(),
        "command 7 alone took 58.0 s on n5. More tasks would not help, so split this command: fit 7");
    assert_near(report_summary(&report).ideal_s, 58, 1e-9);
    assert_false(report_summary(&report).equal_split_s < 58);
    commands.longest.run_s = 40;
    assert_contains(advice(), "--longest-first");
    // On the slowest node, a command that computes says nothing of the best schedule.
    nodes[0].cpu_s = nodes[0].run_s;
    assert_true(isnan(report_summary(&report).ideal_s));
}

#define step_test(test) cmocka_unit_test_setup(test, flawless_step)

int main(void)
{
    const struct CMUnitTest tests[] = {
        step_test(a_good_step_gets_none),
        step_test(a_node_far_below_its_benchmark_is_named_as_an_estimate),
        step_test(load_that_was_known_is_given_as_the_cause),
        step_test(a_node_is_not_judged_on_weak_figures),
        step_test(one_node_with_a_gpu_does_not_make_the_others_slow),
        step_test(work_that_ignores_speed_blames_no_node),
        step_test(idleness_is_traced_to_a_tail_or_to_too_few_items),
        step_test(lost_nodes_are_not_taken_for_bad_balance),
        step_test(time_around_the_work_is_named_if_it_is_much),
        step_test(redone_and_yielded_time_are_named),
        step_test(commands_that_wait_make_no_node_seem_slow),
        step_test(computing_commands_show_a_loaded_node_with_or_without_quotas),
        step_test(advice_on_commands_never_calls_them_items),
        step_test(unequal_or_failing_commands_give_no_rates),
        step_test(no_estimate_beats_the_longest_command_which_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
