// SPDX-License-Identifier: GPL-2.0-or-later
// Whole loops, simulated. The times are simulated too, so they are the same on any machine.
#include "../unit/unit.h"

#include <stdlib.h>

#include "sim.h"

static uint64_t random_state;

static bool chance(double share)
{
    return sim_random(&random_state) < share;
}

// Each order of magnitude is as likely as another.
static double between(double low, double high)
{
    return low * pow(high / low, sim_random(&random_state));
}

// The first node keeps a task, since a loop needs one.
static sim_node_t random_node(bool is_first, bool may_fail, double span_s)
{
    sim_node_t node = sim_node(chance(0.5) ? 1 : between(1, SIM_MAX_TASKS + 1), between(0.1, 2));
    node.stated = chance(0.02) ? NAN : chance(0.3) ? between(0.01, 20) : node.speed;
    if (chance(0.3)) {
        node.change_s = between(0.01, 1) * span_s;
        node.later_speed = between(0.02, 2);
    }
    if (chance(0.4)) {
        node.silent_s = between(0.01, 1) * span_s;
        if (may_fail && !is_first && chance(0.5))
            node.lost_s = node.silent_s + (chance(0.5) ? 0 : between(0.5, 30));
        else
            node.back_s = node.silent_s + between(0.01, 10);
    }
    for (uint32_t task = is_first; may_fail && task < node.tasks; task++)
        node.kill_s[task] = chance(0.15) ? between(0.01, 1.5) * span_s : INFINITY;
    return node;
}

static sim_world_t random_world(uint64_t seed, size_t count)
{
    random_state = sim_hash(seed);
    sim_world_t world = {.seed = seed, .count = count, .nodes = sim_need(calloc(count, sizeof *world.nodes))};
    world.latency_s = between(1e-5, 0.05);
    world.receive_s = world.send_s = between(1e-6, 1e-3);
    world.single = chance(0.3);
    world.repeatable = chance(0.8);
    world.polls = chance(0.6);
    world.earlier_loops = chance(0.2);
    world.shape = sim_random(&random_state) * SIM_SHAPES;
    world.items = between(0.3, world.single || chance(0.5) ? 40 : 3000) * count;
    world.first = chance(0.8) ? -5 : chance(0.5) ? INT64_MIN : INT64_MAX - world.items;
    double span_s = between(0.01, 4);
    world.item_s = span_s * count / (world.items + 1);
    for (size_t i = 0; i < count; i++)
        world.nodes[i] = random_node(i == 0, world.repeatable, span_s);
    sim_prepare(&world);
    return world;
}

static sim_result_t run_soundly(const sim_world_t *world)
{
    sim_result_t result = sim_run(world);
    if (result.error)
        fail_msg("with seed %ju on %zu nodes, %s", (uintmax_t)world->seed, world->count, result.error);
    return result;
}

static void whatever_befalls_the_nodes_every_loop_ends_and_counts_each_item_once(void **state)
{
    const char *more = getenv("DWM_TEST_SEEDS");
    uint64_t seeds = more ? strtoull(more, NULL, 10) : 1000, races = 0;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        sim_world_t world = random_world(seed, seed % 250 == 0 ? 300 : 1 + seed % 12);
        races += run_soundly(&world).refused > 0;
        sim_free(&world);
    }
    // Else these worlds would say little about copies.
    assert_true(races > seeds / 10);
}

// Four nodes at 10, 10, 20 and 40% of a core, and 4.8 s of work.
static sim_world_t bag(uint64_t seed, int64_t items, sim_shape_t shape)
{
    sim_world_t world = {.seed = seed,
                         .nodes = sim_need(calloc(4, sizeof *world.nodes)),
                         .count = 4,
                         .latency_s = 100e-6,
                         .items = items,
                         .item_s = 4.8 / items,
                         .shape = shape,
                         .single = items <= 400};
    for (int i = 0; i < 4; i++)
        world.nodes[i] = sim_node(1, (double[]){0.1, 0.1, 0.2, 0.4}[i]);
    sim_prepare(&world);
    return world;
}

// Frees the world.
static double over_ideal(sim_world_t *world)
{
    double ratio = run_soundly(world).ended_s / sim_ideal_s(world);
    sim_free(world);
    return ratio;
}

static void unequal_nodes_finish_together_whatever_their_benchmarks_say(void **state)
{
    static const double STATED[][4] = {{0.1, 0.1, 0.2, 0.4}, {NAN, 1, 1, 1}, {0.4, 0.2, 0.1, 0.1}};
    for (int i = 0; i < 3; i++) {
        sim_world_t world = bag(1, 400, SIM_EQUAL);
        for (int node = 0; node < 4; node++)
            world.nodes[node].stated = STATED[i][node];
        assert_near(over_ideal(&world), 1.01, 0.01);
    }
}

static double over_counter(int64_t items, sim_shape_t shape, bool copies)
{
    double own_s = 0, counter_s = 0;
    for (uint64_t seed = 0; seed < 40; seed++) {
        sim_world_t world = bag(seed, items, shape);
        world.repeatable = world.polls = copies;
        own_s += run_soundly(&world).ended_s;
        counter_s += sim_peer_s(&world, SIM_COUNTER);
        sim_free(&world);
    }
    return own_s / counter_s;
}

static void the_end_game_beats_a_plain_counter(void **state)
{
    assert_true(over_counter(24, SIM_UNIFORM, false) < 0.96);
    assert_true(over_counter(400, SIM_LOGNORMAL, false) < 1);
    assert_true(over_counter(400, SIM_LOGNORMAL, true) < over_counter(400, SIM_LOGNORMAL, false));
}

static void a_node_whose_speed_halves_does_not_hold_up_the_end(void **state)
{
    for (int tenth = 1; tenth < 60; tenth += 3) {
        sim_world_t world = bag(1, 100000, SIM_EQUAL);
        world.nodes[3].change_s = tenth / 10.0;
        world.nodes[3].later_speed = 0.2;
        assert_near(over_ideal(&world), 1.005, 0.005);
    }
}

static void a_frozen_node_s_items_are_counted_long_before_it_is_given_up(void **state)
{
    sim_world_t world = bag(1, 400, SIM_EQUAL);
    world.repeatable = true;
    world.nodes[3].silent_s = 5;
    world.nodes[3].lost_s = 35;
    assert_true(run_soundly(&world).counted_s < 1.1 * sim_ideal_s(&world));
    sim_free(&world);
}

static void a_crawling_node_s_item_is_copied_only_if_its_task_can_drop_it(void **state)
{
    sim_world_t world = bag(1, 400, SIM_EQUAL);
    world.repeatable = true;
    world.nodes[3].change_s = 5;
    world.nodes[3].later_speed = 1e-5;
    sim_result_t result = run_soundly(&world);
    assert_true(result.ended_s > 30);
    assert_near(result.started_work_s, 4.8, 1e-6);
    world.polls = true;
    assert_true(over_ideal(&world) < 1.05);
}

static void the_end_game_works_from_a_sample_of_a_thousand_nodes(void **state)
{
    sim_world_t world = {.nodes = sim_need(calloc(1000, sizeof *world.nodes)),
                         .count = 1000,
                         .latency_s = 100e-6,
                         .receive_s = 10e-6,
                         .send_s = 5e-6,
                         .items = 40000,
                         .item_s = 0.1,
                         .shape = SIM_UNIFORM};
    // A slow node's item takes a quarter of the whole loop.
    for (size_t i = 0; i < world.count; i++)
        world.nodes[i] = sim_node(1, i % 2 ? 2 : 0.1);
    sim_prepare(&world);
    double counter = sim_peer_s(&world, SIM_COUNTER) / sim_ideal_s(&world);
    assert_true(over_ideal(&world) < 0.9 * counter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_befalls_the_nodes_every_loop_ends_and_counts_each_item_once),
        cmocka_unit_test(unequal_nodes_finish_together_whatever_their_benchmarks_say),
        cmocka_unit_test(the_end_game_beats_a_plain_counter),
        cmocka_unit_test(a_node_whose_speed_halves_does_not_hold_up_the_end),
        cmocka_unit_test(a_frozen_node_s_items_are_counted_long_before_it_is_given_up),
        cmocka_unit_test(a_crawling_node_s_item_is_copied_only_if_its_task_can_drop_it),
        cmocka_unit_test(the_end_game_works_from_a_sample_of_a_thousand_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
