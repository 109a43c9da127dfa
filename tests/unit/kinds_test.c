// SPDX-License-Identifier: GPL-2.0-or-later
// The scores that the controller gives nodes without one of their own.
#include "scratch.h"

#include "plugins/select_dwm/kinds.h"
#include "plugins/select_dwm/saved.h"
#include "plugins/select_dwm/service.h"

#define kinds_test(test) cmocka_unit_test_setup_teardown(test, set_up, scratch_leave)

enum {
    NODES = 5,
    SMALL = 11, // definitions
    LARGE,
    C5 = 21, // instance types
    C7,
    XEON = 31, // fingerprints
    EPYC,
};

static double clock_s = 1;

double __wrap_clock_now_s(void);
double __wrap_clock_now_s(void)
{
    return clock_s;
}

void service_complain(const char *format, ...)
{
    fail();
}

static const char *name_of(size_t index)
{
    return (const char *[NODES]){"c0", "c1", "c2", "c3", "c4"}[index];
}

// The tests have one thread.
static table_t *table(void)
{
    table_t *result = table_lock();
    table_unlock();
    return result;
}

static void define(size_t index, uint64_t definition, uint64_t instance, bool is_asleep)
{
    table_node_t *node = &table()->nodes[index];
    node->definition = definition;
    node->instance = instance;
    node->is_asleep = is_asleep;
    kinds_check(node, clock_s);
}

static void start_controller(void)
{
    assert_true(table_set_nodes(0, name_of));
    table()->retired_count = 0;
    assert_true(table_set_nodes(NODES, name_of));
    for (size_t i = 0; i < NODES; i++)
        table()->nodes[i].is_cloud = true;
    saved_load();
}

static int set_up(void **state)
{
    int result = scratch_enter(state);
    table()->site = (table_site_t){.speeds_path = "dwm_speeds"};
    start_controller();
    return result;
}

static void report(size_t index, uint64_t hardware, double speed)
{
    wire_status_t status = wire_status_unknown();
    wire_status_state_speed(&status, speed);
    status.source = isnan(speed) ? WIRE_SOURCE_PENDING : WIRE_SOURCE_BENCHMARK;
    status.hardware = hardware;
    status.heartbeat_s = 10;
    table_set_report(&table()->nodes[index], &status, &(wire_gpus_t){0});
}

// The node boots, is measured, and goes back to sleep.
static void run_once(size_t index, table_kind_t kind, double speed)
{
    define(index, kind.definition, kind.instance, false);
    report(index, kind.hardware, NAN);
    report(index, kind.hardware, speed);
    clock_s += 600;
    define(index, kind.definition, 0, true);
}

static const char *shown(size_t index)
{
    static char text[64];
    kinds_estimate(clock_s);
    wire_status_t status = table_status(&table()->nodes[index], clock_s);
    double speed = status.speed[WIRE_PROFILE_MIXED];
    snprintf(text, sizeof text, "%g %s", speed, wire_source_name(status.source));
    return isnan(speed) ? "none" : text;
}

static void a_new_node_takes_the_median_of_its_definition_but_no_benchmark(void **state)
{
    for (size_t i = 0; i < 3; i++)
        run_once(i, (table_kind_t){LARGE, 0, EPYC}, (double[]){9, 2, 1.9}[i]);
    define(3, LARGE, 0, true);
    define(4, SMALL, 0, true);
    assert_string_equal(shown(0), "9 saved");
    assert_string_equal(shown(3), "2 kind");
    assert_true(isnan(table_benchmark(&table()->nodes[3], WIRE_PROFILE_MIXED)));
    assert_string_equal(shown(4), "none");
}

static void each_more_exact_description_overrules_the_last(void **state)
{
    run_once(0, (table_kind_t){SMALL, C5, XEON}, 1);
    run_once(1, (table_kind_t){LARGE, C7, EPYC + 1}, 3);
    run_once(2, (table_kind_t){LARGE, 0, EPYC}, 4);
    define(0, SMALL, C7, true);
    assert_string_equal(shown(0), "3 kind");
    define(0, SMALL, C7, false);
    report(0, EPYC, NAN);
    assert_string_equal(shown(0), "4 kind");
    report(0, EPYC, 4.2);
    assert_string_equal(shown(0), "4.2 benchmark");
}

static void hardware_that_no_node_has_had_takes_no_score_from_its_definition(void **state)
{
    run_once(0, (table_kind_t){SMALL, 0, XEON}, 1);
    define(1, SMALL, C7, true);
    define(2, SMALL, 0, false);
    report(2, EPYC, NAN);
    assert_string_equal(shown(1), "none");
    assert_string_equal(shown(2), "none");
}

static void only_a_cloud_node_loses_its_score_with_its_definition(void **state)
{
    table()->nodes[1].is_cloud = false;
    for (size_t i = 0; i < 2; i++) {
        run_once(i, (table_kind_t){SMALL, 0, XEON}, 1);
        define(i, LARGE, 0, true);
    }
    assert_string_equal(shown(0), "none");
    assert_string_equal(shown(1), "1 saved");
}

static void a_definition_that_is_only_reworded_costs_neither_the_node_nor_its_peers_a_score(void **state)
{
    run_once(0, (table_kind_t){SMALL, 0, XEON}, 1);
    kinds_carry_over(&table()->nodes[0], LARGE);
    define(0, LARGE, 0, true);
    define(1, SMALL, 0, true);
    assert_string_equal(shown(0), "1 saved");
    assert_string_equal(shown(1), "1 kind");
}

static void a_node_that_boots_on_new_hardware_speaks_for_those_that_still_sleep(void **state)
{
    for (size_t i = 0; i < 3; i++)
        run_once(i, (table_kind_t){SMALL, 0, XEON}, 1);
    run_once(0, (table_kind_t){SMALL, 0, EPYC}, 4);
    assert_string_equal(shown(1), "4 kind");
    run_once(0, (table_kind_t){SMALL, 0, XEON}, 1.1);
    assert_string_equal(shown(1), "1 saved");
}

static void a_kind_outlives_its_nodes_and_the_controller(void **state)
{
    run_once(0, (table_kind_t){SMALL, 0, XEON}, 1);
    run_once(NODES - 1, (table_kind_t){LARGE, 0, EPYC}, 4);
    assert_true(table_set_nodes(NODES - 1, name_of));
    saved_update();
    start_controller();
    define(0, LARGE, 0, true);
    define(1, SMALL, 0, true);
    assert_string_equal(shown(0), "4 kind");
    assert_string_equal(shown(1), "1 kind");
}

static void scores_saved_without_kinds_are_of_the_present_ones(void **state)
{
    scratch_write("dwm_speeds", "dwm-speeds 1 scale 1\nc0 2 2 2 2\n");
    start_controller();
    define(0, SMALL, 0, true);
    define(1, SMALL, 0, true);
    assert_string_equal(shown(0), "2 saved");
    assert_string_equal(shown(1), "2 kind");
}

static void the_oldest_retired_score_makes_room(void **state)
{
    for (uint64_t kind = 1; kind <= TABLE_MAX_RETIRED + 2; kind++)
        run_once(0, (table_kind_t){100 + kind, 0, 1000 + kind}, (double)kind);
    define(1, 101, 0, true);
    define(2, 102, 0, true);
    assert_string_equal(shown(1), "none");
    assert_string_equal(shown(2), "2 kind");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        kinds_test(a_new_node_takes_the_median_of_its_definition_but_no_benchmark),
        kinds_test(each_more_exact_description_overrules_the_last),
        kinds_test(hardware_that_no_node_has_had_takes_no_score_from_its_definition),
        kinds_test(only_a_cloud_node_loses_its_score_with_its_definition),
        kinds_test(a_definition_that_is_only_reworded_costs_neither_the_node_nor_its_peers_a_score),
        kinds_test(a_node_that_boots_on_new_hardware_speaks_for_those_that_still_sleep),
        kinds_test(a_kind_outlives_its_nodes_and_the_controller),
        kinds_test(scores_saved_without_kinds_are_of_the_present_ones),
        kinds_test(the_oldest_retired_score_makes_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
