// SPDX-License-Identifier: GPL-2.0-or-later
#include "planner_rig.h"

static const planner_node_t ONE_CPU[] = {{1, .cpus = 1}};
static const planner_node_t FAST_AND_SLOW[] = {{1, .cpus = 1}, {0.1, .cpus = 1}};
static const planner_node_t THROTTLED[] = {{0.4, 2, .quota_cpus = 1},
                                           {0.2, 2, .quota_cpus = 1},
                                           {0.1, 2, .quota_cpus = 1},
                                           {0.1, 2, .quota_cpus = 1}};

static uint32_t add(rig_t *rig, job_t job)
{
    return rig_add(rig, job, (planner_command_t){0});
}

static uint32_t add_after(rig_t *rig, job_t job, uint32_t earlier)
{
    return rig_add(rig, job, (planner_command_t){.after = &earlier, .after_count = 1});
}

// So that the planner knows such commands.
static void teach(rig_t *rig, job_t job)
{
    for (int i = 0; i < 8; i++) {
        add(rig, job);
        rig_run(rig);
    }
}

static void the_longest_chain_goes_first_and_to_the_fastest_node(void **state)
{
    rig_t rig;
    rig_open(&rig, FAST_AND_SLOW, 2);
    job_t job = {.work_s = 1};
    uint32_t single = add(&rig, job), pair = add(&rig, job), triple = add(&rig, job);
    add_after(&rig, job, pair);
    add_after(&rig, job, add_after(&rig, job, triple));
    rig_deal(&rig);
    assert_true(rig.jobs[triple].starts == 1 && rig.jobs[triple].node == 0);
    assert_true(rig.jobs[pair].starts == 1 && rig.jobs[pair].node == 1);
    assert_int_equal(rig.jobs[single].starts, 0);
    rig_close(&rig);
}

static void time_limits_weigh_the_chains(void **state)
{
    rig_t rig;
    rig_open(&rig, ONE_CPU, 1);
    add_after(&rig, (job_t){.needs = {.time_s = 60}}, add(&rig, (job_t){.needs = {.time_s = 60}}));
    uint32_t hour = add(&rig, (job_t){.needs = {.time_s = 3600}});
    rig_deal(&rig);
    assert_int_equal(rig.jobs[hour].starts, 1);
    rig_close(&rig);
}

static void equal_commands_keep_their_order_behind_an_awaited_one(void **state)
{
    rig_t rig;
    rig_open(&rig, ONE_CPU, 1);
    for (int i = 0; i < 50; i++)
        add(&rig, (job_t){.work_s = 1});
    uint32_t awaited = rig_add(&rig, (job_t){.work_s = 1}, (planner_command_t){.is_awaited = true});
    rig_run(&rig);
    assert_true(rig.jobs[awaited].began_s < rig.jobs[1].began_s);
    for (uint32_t id = 2; id < awaited; id++)
        assert_true(rig.jobs[id - 1].began_s < rig.jobs[id].began_s);
    rig_close(&rig);
}

static void a_failure_skips_all_that_depends_on_it_then_or_later(void **state)
{
    rig_t rig;
    rig_open(&rig, ONE_CPU, 1);
    uint32_t good = add(&rig, (job_t){0}), bad = add(&rig, (job_t){.fails = true});
    uint32_t both = rig_add(&rig, (job_t){0}, (planner_command_t){.after = (uint32_t[]){good, bad, bad}, 3});
    uint32_t further = add_after(&rig, (job_t){0}, both), spared = add_after(&rig, (job_t){0}, good);
    rig_run(&rig);
    uint32_t late = add_after(&rig, (job_t){0}, further);
    for (const uint32_t *id = (uint32_t[]){both, further, late, 0}; *id; id++)
        assert_true(rig.jobs[*id].starts == 0 && rig.jobs[*id].cause == bad);
    assert_int_equal(rig.jobs[spared].starts, 1);
    rig_close(&rig);
}

static void a_command_waits_for_a_fast_node_that_ends_it_sooner(void **state)
{
    rig_t rig;
    rig_open(&rig, FAST_AND_SLOW, 2);
    teach(&rig, (job_t){.work_s = 1});
    for (int i = 0; i < 4; i++)
        add(&rig, (job_t){.work_s = 1});
    assert_near(rig_run(&rig), 4, 0.1);
    for (int i = 0; i < 110; i++)
        add(&rig, (job_t){.work_s = 1});
    assert_near(rig_run(&rig), 100, 2);
    rig_close(&rig);
}

static void commands_that_sleep_use_every_cpu(void **state)
{
    rig_t rig;
    rig_open(&rig, THROTTLED, 4);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 8; i++)
            add(&rig, (job_t){.work_s = 0.001, .sleep_s = 1});
        assert_near(rig_run(&rig), 1, 0.05);
    }
    rig_close(&rig);
}

static void so_do_those_whose_kind_used_to_compute(void **state)
{
    rig_t rig;
    rig_open(&rig, THROTTLED, 4);
    teach(&rig, (job_t){.work_s = 0.2});
    for (int i = 0; i < 8; i++)
        add(&rig, (job_t){.sleep_s = 100});
    assert_near(rig_run(&rig), 100, 6);
    rig_close(&rig);
}

// It may be waiting for the other, in a loop.
static void no_command_waits_long_behind_one_that_overruns(void **state)
{
    rig_t rig;
    rig_open(&rig, THROTTLED, 1);
    teach(&rig, (job_t){.work_s = 0.2});
    double began_s = rig.now_s;
    add(&rig, (job_t){.work_s = 1000});
    uint32_t second = add(&rig, (job_t){.work_s = 0.2});
    rig_run(&rig);
    assert_true(rig.jobs[second].began_s < began_s + 10);
    rig_close(&rig);
}

static void commands_that_serve_a_program_never_wait(void **state)
{
    rig_t rig;
    rig_open(&rig, THROTTLED, 4);
    teach(&rig, (job_t){.work_s = 1});
    for (int i = 0; i < 8; i++)
        rig_add(&rig, (job_t){.work_s = 1}, (planner_command_t){.is_awaited = true, .is_open_ended = true});
    rig_deal(&rig);
    assert_int_equal(rig.running_count, 8);
    rig_close(&rig);
}

static void later_small_commands_do_not_delay_a_large_one(void **state)
{
    rig_t rig;
    rig_open(&rig, (planner_node_t[]){{1, .cpus = 4}}, 1);
    teach(&rig, (job_t){.work_s = 1});
    for (int i = 0; i < 100; i++)
        add(&rig, (job_t){.work_s = 0.8 + 0.1 * (i % 5)});
    for (int i = 0; i < 20; i++)
        rig_step(&rig);
    double added_s = rig.now_s;
    uint32_t large =
        rig_add(&rig, (job_t){{.cpus = 4}, .work_s = 1}, (planner_command_t){.is_awaited = true});
    rig_run(&rig);
    assert_true(rig.jobs[large].began_s < added_s + 1.3);
    rig_close(&rig);
}

static void a_node_that_its_owner_needs_gets_only_what_fits_no_other(void **state)
{
    rig_t rig;
    rig_open(&rig, (planner_node_t[]){{1, 2, .is_needed = true}, {0.5, .cpus = 1}}, 2);
    for (int i = 0; i < 5; i++)
        add(&rig, (job_t){.work_s = 1});
    uint32_t large = add(&rig, (job_t){{.cpus = 2}, .work_s = 1});
    rig_run(&rig);
    for (uint32_t id = 1; id <= large; id++)
        assert_int_equal(rig.jobs[id].node, id == large ? 0 : 1);
    rig_close(&rig);
}

static bool is_id(const void *wanted, uint32_t id)
{
    return id == *(const uint32_t *)wanted;
}

static void it_finds_what_depends_on_a_command(void **state)
{
    rig_t rig;
    rig_open(&rig, ONE_CPU, 1);
    uint32_t first = add(&rig, (job_t){0}), other = add(&rig, (job_t){0});
    uint32_t last = add_after(&rig, (job_t){0}, add_after(&rig, (job_t){0}, first));
    assert_int_equal(planner_find_follower(rig.planner, first, is_id, &last), last);
    assert_int_equal(planner_find_follower(rig.planner, first, is_id, &other), 0);
    rig_close(&rig);
}

typedef enum {
    CHAIN,
    FAN,
    LAYERS,
    BLOCKED, // large commands with all kinds of needs wait while small ones pass
    SHAPES,
} shape_t;

// Commands also run while others are being added.
static double steps_a_command(shape_t shape, uint32_t count)
{
    rig_t rig;
    rig_open(&rig, (planner_node_t[]){{1, .cpus = 4}}, 1);
    add(&rig, (job_t){.sleep_s = shape == BLOCKED ? count : 0});
    for (uint32_t id = 2; id <= count; id++) {
        uint32_t after[] = {shape == FAN ? 1 : id - 1, 0};
        if (shape == LAYERS && id > 200) {
            after[0] = id - 100;
            after[1] = id / 100 * 100 - 100;
        }
        job_t job = {.work_s = 0.001};
        if (shape == BLOCKED && id % 2)
            job.needs = (needs_t){4, .mem_mib = id};
        size_t after_count = shape == BLOCKED ? 0 : shape != LAYERS ? 1 : id > 200 ? 2 : 0;
        rig_add(&rig, job, (planner_command_t){.after = after, .after_count = after_count});
        if (id % 16 == 0)
            rig_step(&rig);
    }
    rig_run(&rig);
    double steps = planner_steps(rig.planner);
    rig_close(&rig);
    return steps / count;
}

static void the_steps_for_each_command_do_not_grow_with_their_number(void **state)
{
    for (shape_t shape = 0; shape < SHAPES; shape++) {
        double few = steps_a_command(shape, 5000), many = steps_a_command(shape, 50000);
        if (many > 1.5 * few)
            fail_msg("shape %d takes %g steps for each of few commands, and %g for many", shape, few, many);
    }
}

static void a_failure_at_the_head_of_a_very_long_chain_needs_no_stack(void **state)
{
    rig_t rig;
    rig_open(&rig, ONE_CPU, 1);
    uint32_t last = add(&rig, (job_t){.fails = true});
    while (last < 300000)
        last = add_after(&rig, (job_t){0}, last);
    rig_run(&rig);
    assert_int_equal(rig.jobs[last].cause, 1);
    rig_close(&rig);
}

static void no_time_is_promised_once_a_command_is_far_past_its_estimate(void **state)
{
    rig_t rig;
    rig_open(&rig, ONE_CPU, 1);
    add(&rig, (job_t){.work_s = 10});
    rig_run(&rig);
    add(&rig, (job_t){.work_s = 1000});
    planner_deal(rig.planner, rig.now_s);
    assert_true(planner_left_s(rig.planner, rig.now_s + 1) > 5);
    assert_true(isnan(planner_left_s(rig.planner, rig.now_s + 100)));
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_chain_goes_first_and_to_the_fastest_node),
        cmocka_unit_test(time_limits_weigh_the_chains),
        cmocka_unit_test(equal_commands_keep_their_order_behind_an_awaited_one),
        cmocka_unit_test(a_failure_skips_all_that_depends_on_it_then_or_later),
        cmocka_unit_test(a_command_waits_for_a_fast_node_that_ends_it_sooner),
        cmocka_unit_test(commands_that_sleep_use_every_cpu),
        cmocka_unit_test(so_do_those_whose_kind_used_to_compute),
        cmocka_unit_test(no_command_waits_long_behind_one_that_overruns),
        cmocka_unit_test(commands_that_serve_a_program_never_wait),
        cmocka_unit_test(later_small_commands_do_not_delay_a_large_one),
        cmocka_unit_test(a_node_that_its_owner_needs_gets_only_what_fits_no_other),
        cmocka_unit_test(it_finds_what_depends_on_a_command),
        cmocka_unit_test(the_steps_for_each_command_do_not_grow_with_their_number),
        cmocka_unit_test(a_failure_at_the_head_of_a_very_long_chain_needs_no_stack),
        cmocka_unit_test(no_time_is_promised_once_a_command_is_far_past_its_estimate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
