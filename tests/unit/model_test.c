// SPDX-License-Identifier: GPL-2.0-or-later
// The network's shapes and routes, the simulator against cases with known answers, and the model against it.
#include "unit.h"

#include "net/model.h"
#include "net/shapes.h"
#include "net/wormhole.h"

// A flit of 256 bytes takes a microsecond.
#define LINK                                                                                                 \
    {                                                                                                        \
        256e6, 0                                                                                             \
    }
#define CLUSTERS(count, levels)                                                                              \
    {                                                                                                        \
        count, levels, LINK, LINK, 1                                                                         \
    }

static const net_traffic_t TRAFFIC = {32, 256};
static net_t net;
static net_model_t *model;

static int release(void **state)
{
    net_model_destroy(model);
    model = NULL;
    net_free(&net);
    return 0;
}

static net_figures_t build(net_shape_t shape, net_traffic_t traffic)
{
    const char *error;
    release(NULL);
    assert_null(net_build(&net, &shape));
    assert_non_null(model = net_model_create(&net, traffic, &error));
    return net_model_figures(model);
}

static net_figures_t build_tree(uint32_t ports, uint32_t levels)
{
    return build((net_shape_t){ports, LINK, &(net_clusters_t)CLUSTERS(1, levels), 1}, TRAFFIC);
}

static net_sample_t simulate(net_traffic_t traffic, uint32_t messages, double rate)
{
    net_sample_t sample;
    assert_null(net_simulate(&net, &(net_run_t){traffic, messages, 1}, rate, &sample));
    return sample;
}

static void a_tree_has_the_nodes_switches_and_distances_of_its_formulas(void **state)
{
    const uint32_t trees[][2] = {{2, 3}, {4, 1}, {4, 5}, {6, 2}, {8, 3}, {64, 4}};
    for (size_t i = 0; i < sizeof trees / sizeof *trees; i++) {
        double k = trees[i][0] / 2.0, n = trees[i][1], nodes = 2 * pow(k, n);
        double links = 2 * n * (2 * k - 1) * pow(k, n - 1);
        for (int j = 1; j < n; j++)
            links += 2 * j * (k - 1) * pow(k, j - 1);
        assert_near(build_tree(trees[i][0], trees[i][1]).mean_links, links / (nodes - 1), 1e-9);
        assert_int_equal(net.nodes, nodes);
        assert_int_equal(net.switches, (2 * n - 1) * pow(k, n - 1));
    }
}

static void routes_turn_at_the_nearest_ancestor_and_come_down_on_links_of_their_own(void **state)
{
    build_tree(8, 3);
    unsigned peers[7] = {0}, destination_of[8][16] = {0};
    for (uint32_t to = 0; to < 128; to++) {
        net_hop_t hops[NET_MAX_HOPS];
        size_t count = net_route(&net, 37, to, hops);
        peers[count]++;
        if (count == 6) {
            assert_int_equal(hops[1].lane, to % 4);
            assert_int_equal(hops[2].lane, to % 16);
            assert_int_equal(destination_of[hops[3].instance][hops[3].lane]++, 0);
            assert_int_equal(hops[5].instance, to);
        }
    }
    assert_memory_equal(peers, ((unsigned[]){1, 0, 3, 0, 12, 0, 112}), sizeof peers);
}

static void impossible_shapes_are_refused(void **state)
{
    const struct {
        uint32_t ports, count, levels;
        const char *cause;
    } cases[] = {{7, 1, 2, "even"},        {0, 1, 2, "even"},
                 {8, 1, 0, "levels"},      {8, 1, 4000000000, "levels"},
                 {8, 1, 12, "16777216"},   {8, 513, 1, "512 clusters"},
                 {2, 3, 1, "two clusters"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        net_clusters_t clusters = CLUSTERS(cases[i].count, cases[i].levels);
        assert_contains(net_build(&net, &(net_shape_t){cases[i].ports, LINK, &clusters, 1}), cases[i].cause);
        net_free(&net);
    }
}

// Two nodes share no link, so each is an M/D/1 queue before a pipeline.
static void the_simulator_gives_the_known_answer_for_one_queue(void **state)
{
    build_tree(2, 1);
    assert_near(simulate(TRAFFIC, 1000, 1e-9).latency_s, 33e-6, 1e-8);
    net_sample_t sample = simulate(TRAFFIC, 30000, 0.5 / 32e-6);
    assert_near(sample.latency_s, 33e-6 + 16e-6, 1e-6);
    assert_false(sample.is_saturated);
    assert_true(simulate(TRAFFIC, 5000, 1.1 / 32e-6).is_saturated);
}

// The known limit of a large switch with queues at its inputs.
static void one_large_switch_saturates_at_two_minus_root_two(void **state)
{
    net_clusters_t tree = CLUSTERS(1, 1);
    net_figures_t figures = build((net_shape_t){32, LINK, &tree, 1}, (net_traffic_t){2, 256});
    double rate;
    assert_null(net_simulate_saturation(&net, &(net_run_t){{2, 256}, 30000, 1}, figures.wire_rate, &rate));
    assert_near(rate / figures.wire_rate, 2 - sqrt(2), 0.04);
    figures = build_tree(1024, 1);
    assert_near(figures.saturation_rate / figures.wire_rate, 2 - sqrt(2), 0.002);
    assert_true(isinf(net_model_latency_s(model, figures.saturation_rate)));
}

static void a_gateway_stores_a_message_and_a_slow_link_paces_it(void **state)
{
    net_clusters_t clusters = {2, 1, LINK, {64e6, 1e-3}, 1};
    net_figures_t figures = build((net_shape_t){2, LINK, &clusters, 1}, TRAFFIC);
    double outside_s = 33e-6 + 4 * 33e-6 + 2e-3 + 33e-6;
    assert_near(figures.unloaded_s, (33e-6 + 2 * outside_s) / 3, 1e-9);
    net_sample_t sample = simulate(TRAFFIC, 2000, 1e-3);
    double outside = (sample.mean_links - 2) / 4;
    assert_near(sample.latency_s, (1 - outside) * 33e-6 + outside * outside_s, 1e-7);
}

static void a_round_takes_the_models_time_at_the_wires_limit(void **state)
{
    const net_link_t node = {1e9, 1e-6}, site = {1e7, 2e-3};
    net_round_t round = {.nodes = 8, .bytes = 8192};
    release(NULL);
    net_add(&net, (net_part_t){.copies = 1}, "top");
    for (uint32_t size = 3; size <= 5; size += 2) {
        uint32_t leaf = net_add(&net, (net_part_t){.copies = 1, .width = 1, .link = site}, "leaf");
        net_add(&net, (net_part_t){NET_NODE, leaf, size, 1, node, .speed = 1}, "node");
        net_round_add(&round, site, 1, size);
        for (uint32_t i = 0; i < size; i++)
            net_round_add(&round, node, 1, 1);
    }
    const char *error = net_finish(&net);
    assert_null(error);
    net_figures_t figures = net_model_figures(model = net_model_create(&net, TRAFFIC, &error));
    assert_near(net_round_s(&round), 1 / figures.wire_rate + figures.delay_s, 1e-12);
    assert_string_equal(net.parts[figures.busiest].name, "leaf");
}

// The simulator must also be steady well below the model's saturation rate, and not so well above it.
static void check_against_simulation(net_shape_t shape, net_traffic_t traffic, uint32_t nodes)
{
    net_figures_t figures = build(shape, traffic);
    assert_int_equal(net.nodes, nodes);
    for (int quarters = 1; quarters <= 2; quarters++) {
        double rate = quarters * figures.saturation_rate / 4;
        net_sample_t sample = simulate(traffic, 3000 * quarters, rate);
        assert_false(sample.is_saturated);
        assert_near(net_model_latency_s(model, rate) / sample.latency_s, 1, 0.08);
        assert_near(figures.mean_links / sample.mean_links, 1, 0.02);
        assert_true(quarters < 2 || sample.latency_s > 1.05 * figures.unloaded_s);
    }
    assert_true(simulate(traffic, 4000, 1.5 * figures.saturation_rate).is_saturated);
}

static void the_model_holds_on_1120_nodes(void **state)
{
    net_clusters_t clusters[] = {CLUSTERS(12, 1), CLUSTERS(16, 2), CLUSTERS(4, 3)};
    check_against_simulation((net_shape_t){8, LINK, clusters, 3}, TRAFFIC, 1120);
}

static void the_model_holds_on_544_nodes(void **state)
{
    net_clusters_t clusters[] = {CLUSTERS(8, 3), CLUSTERS(3, 4), CLUSTERS(5, 5)};
    check_against_simulation((net_shape_t){4, LINK, clusters, 3}, (net_traffic_t){64, 512}, 544);
}

static void the_model_holds_on_one_tree(void **state)
{
    check_against_simulation((net_shape_t){8, LINK, &(net_clusters_t)CLUSTERS(1, 3), 1}, TRAFFIC, 128);
}

static void the_model_holds_on_unequal_links_and_nodes(void **state)
{
    net_clusters_t clusters[] = {{2, 2, {1024e6, 0}, {2048e6, 1e-6}, 2},
                                 {3, 1, {128e6, 1e-6}, {512e6, 1e-6}, 0.5},
                                 {2, 2, {512e6, 0}, {1024e6, 0}, 1}};
    check_against_simulation((net_shape_t){6, {2048e6, 0}, clusters, 3}, TRAFFIC, 90);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_has_the_nodes_switches_and_distances_of_its_formulas),
        cmocka_unit_test_teardown(routes_turn_at_the_nearest_ancestor_and_come_down_on_links_of_their_own,
                                  release),
        cmocka_unit_test(impossible_shapes_are_refused),
        cmocka_unit_test(the_simulator_gives_the_known_answer_for_one_queue),
        cmocka_unit_test(one_large_switch_saturates_at_two_minus_root_two),
        cmocka_unit_test(a_gateway_stores_a_message_and_a_slow_link_paces_it),
        cmocka_unit_test(a_round_takes_the_models_time_at_the_wires_limit),
        cmocka_unit_test(the_model_holds_on_1120_nodes),
        cmocka_unit_test(the_model_holds_on_544_nodes),
        cmocka_unit_test(the_model_holds_on_one_tree),
        cmocka_unit_test(the_model_holds_on_unequal_links_and_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
