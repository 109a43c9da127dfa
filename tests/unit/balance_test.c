// SPDX-License-Identifier: GPL-2.0-or-later
// The policy "balanced", and the demand that it goes by.
#include "place_fixture.h"

static place_demand_t demand;

static void set_node(size_t index, uint16_t cpus, uint16_t busy_cpus)
{
    place_node_t *node = &nodes[index];
    node->size.cpus = node->most_cpus = node->load_cpus = cpus;
    node->busy_cpus = busy_cpus;
    node->room_cpus = cpus - busy_cpus;
}

// After LAY_OUT: a job of one CPU on each node, and nodes of these sizes.
static void balance(const uint16_t *cpus)
{
    demand = (place_demand_t){0};
    place.demand = &demand;
    place.job.request.policy = PLACE_BALANCED;
    place.job.one_node = place.job.nodes == 1;
    place.job.shape = (place_shape_t){.each.cpus = 1, .nodes = place.job.nodes};
    for (size_t i = 0; i < place.count; i++)
        set_node(i, cpus[i], 0);
}

#define BALANCE(...) balance((uint16_t[]){__VA_ARGS__})

static void have_run(unsigned count, place_shape_t shape)
{
    while (count--) {
        place_demand_enter(&demand, &shape);
        place_demand_leave(&demand, &shape);
    }
}

static const place_shape_t SMALL = {.each.cpus = 1, .nodes = 1}, LARGE = {.each.cpus = 8, .nodes = 1};

static void small_jobs_fill_a_fast_node_and_spare_the_last_large_one(void **state)
{
    LAY_OUT(1, 0.25, 0.25, 1, 1);
    BALANCE(4, 4, 8, 8);
    assert_string_equal(choose(), "n3");
    set_node(3, 8, 7);
    assert_string_equal(choose(), "n4");
    set_node(3, 8, 8);
    assert_string_equal(choose(), "n1");
    place.job.request.policy = PLACE_FAST;
    assert_string_equal(choose(), "n3");
}

static void a_spared_node_is_taken_if_no_other_has_room(void **state)
{
    LAY_OUT(1, 0.25, 1);
    BALANCE(4, 8);
    set_node(0, 4, 4);
    assert_string_equal(choose(), "n2");
}

static void a_large_node_is_spared_only_while_large_jobs_come(void **state)
{
    LAY_OUT(1, 0.5, 1);
    BALANCE(4, 8);
    have_run(1000, SMALL);
    assert_string_equal(choose(), "n2");
    have_run(20, LARGE);
    assert_string_equal(choose(), "n1");
    have_run(20000, SMALL);
    assert_string_equal(choose(), "n2");
}

static void room_is_left_for_all_that_waits(void **state)
{
    LAY_OUT(1, 0.5, 1, 1, 1);
    BALANCE(4, 8, 8, 8);
    have_run(5000, SMALL);
    place_shape_t wide = {.each.cpus = 8, .nodes = 4, .limit_s = 60};
    place_demand_enter(&demand, &wide);
    assert_string_equal(choose(), "n1");
    place_demand_leave(&demand, &wide);
    assert_string_equal(choose(), "n2");
}

static void gpus_and_memory_are_spared_as_cpus_are(void **state)
{
    LAY_OUT(1, 1, 0.8, 0.5);
    BALANCE(4, 4, 4);
    assert_string_equal(choose(), "n1");
    nodes[0].size.gpus = 2;
    assert_string_equal(choose(), "n2");
    nodes[0].size.memory_mib = nodes[2].size.memory_mib = 1 << 16;
    nodes[1].size.memory_mib = 1 << 20;
    assert_string_equal(choose(), "n3");
    place.job.shape.each.gpus = 2;
    assert_string_equal(choose(), "n1");
}

static void no_fast_node_idles_behind_a_slow_one(void **state)
{
    LAY_OUT(2, 1, 0.25, 0.5, 0.5);
    BALANCE(2, 2, 2, 2);
    assert_string_equal(choose(), "n[3-4]");
    nodes[1].speed = 1;
    assert_string_equal(choose(), "n[1-2]");
}

static void the_admins_order_comes_first(void **state)
{
    LAY_OUT(1, 0.25, 0.5, 1);
    BALANCE(4, 4, 8);
    nodes[0].tier = nodes[1].tier = 1;
    assert_string_equal(choose(), "n3");
}

static void equally_fast_nodes_are_left_to_slurm(void **state)
{
    LAY_OUT(1, 1, 0.95, 1);
    BALANCE(8, 4, 4);
    assert_string_equal(choose(), "n1");
    assert_int_equal(trials, 1);
    assert_int_equal(stock_trials, 1);
}

static void the_best_of_many_unlike_nodes_is_found(void **state)
{
    float speeds[MAX_NODES];
    uint16_t cpus[MAX_NODES];
    for (size_t i = 0; i < MAX_NODES; i++) {
        speeds[i] = i % 2 ? 1 : 0.5;
        cpus[i] = 1024;
    }
    lay_out(1, MAX_NODES, speeds);
    balance(cpus);
    for (size_t i = 0; i < MAX_NODES; i++)
        set_node(i, 1024, i);
    assert_string_equal(choose(), "n512");
}

static void a_kind_that_waits_outlasts_any_number_of_others(void **state)
{
    LAY_OUT(1, 0.5, 1);
    BALANCE(4, 8);
    place_demand_enter(&demand, &(place_shape_t){.each.cpus = 8, .nodes = 1, .limit_s = 1});
    for (uint32_t i = 0; i < 400; i++)
        have_run(1, (place_shape_t){.each = {.cpus = 100 + i, .gpus = 1 + i % 20}, .nodes = 1});
    assert_int_equal(demand.count, PLACE_MAX_KINDS);
    assert_string_equal(choose(), "n1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_jobs_fill_a_fast_node_and_spare_the_last_large_one),
        cmocka_unit_test(a_spared_node_is_taken_if_no_other_has_room),
        cmocka_unit_test(a_large_node_is_spared_only_while_large_jobs_come),
        cmocka_unit_test(room_is_left_for_all_that_waits),
        cmocka_unit_test(gpus_and_memory_are_spared_as_cpus_are),
        cmocka_unit_test(no_fast_node_idles_behind_a_slow_one),
        cmocka_unit_test(the_admins_order_comes_first),
        cmocka_unit_test(equally_fast_nodes_are_left_to_slurm),
        cmocka_unit_test(the_best_of_many_unlike_nodes_is_found),
        cmocka_unit_test(a_kind_that_waits_outlasts_any_number_of_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
