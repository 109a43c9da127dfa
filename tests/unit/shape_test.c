// SPDX-License-Identifier: GPL-2.0-or-later
// The shape of the tree of brokers, at sizes that no sandbox has.
#include "unit.h"

#include <stdio.h>

#include "net/schedule.h"
#include "overlay/shape.h"

enum {
    NODES = 10000,
    WIDTH = 32,
};

static shape_node_t nodes[NODES];

static int32_t join(shape_t *shape, uint32_t id)
{
    int32_t parent = shape_choose_parent(shape, id);
    shape_place(shape, id, parent);
    nodes[id].relays = true;
    return parent;
}

static shape_t full_tree(uint32_t count, uint32_t width)
{
    shape_t shape = shape_begin(nodes, count, width);
    for (uint32_t id = 0; id < count; id++)
        join(&shape, id);
    return shape;
}

static void assert_bounded(const shape_t *shape, uint32_t depth)
{
    uint32_t children[1 + NODES] = {0};
    for (uint32_t id = 0; id < NODES; id++) {
        uint32_t hops = 0;
        for (int32_t at = id; at != SHAPE_ROOT && nodes[id].relays; at = nodes[at].parent)
            assert_true(at >= 0 && ++hops <= depth);
        if (nodes[id].relays)
            assert_true(++children[1 + nodes[id].parent] <= WIDTH);
    }
    assert_int_equal(children[0], shape->top);
}

static void ten_thousand_nodes_keep_three_levels_as_relays_are_lost(void **state)
{
    shape_t shape = full_tree(NODES, WIDTH);
    assert_bounded(&shape, 3);
    for (uint32_t lost = 0; lost < 200; lost += 10) {
        shape_remove(&shape, lost);
        nodes[lost].relays = false;
        for (uint32_t id = 0; id < NODES; id++)
            if (nodes[id].relays && nodes[id].parent == SHAPE_ADRIFT)
                join(&shape, id);
        assert_bounded(&shape, 3);
    }
}

static void no_node_is_put_below_a_suspect(void **state)
{
    shape_t shape = full_tree(7, 2);
    nodes[0].suspect = true;
    shape_remove(&shape, 6);
    assert_int_equal(nodes[join(&shape, 6)].parent, 1);
    nodes[1].suspect = true;
    shape_remove(&shape, 6);
    assert_int_equal(join(&shape, 6), SHAPE_ROOT);
}

static void each_site_and_each_leaf_has_one_link_to_the_rest(void **state)
{
    static char places[NODES][16];
    shape_t shape = shape_begin(nodes, NODES, WIDTH);
    for (uint32_t id = 0; id < NODES; id++) {
        snprintf(places[id], sizeof places[id], "top.s%u.%u", id % 3, id / 3 % 20);
        shape_locate(&shape, id, places[id]);
    }
    uint32_t links[4] = {0}; // by the switches that their ends share
    for (uint32_t id = 0; id < NODES; id++) {
        int32_t parent = join(&shape, id);
        links[parent == SHAPE_ROOT ? 0 : net_closeness(places[id], places[parent])]++;
    }
    assert_memory_equal(links, ((uint32_t[]){3, 0, 57, NODES - 60}), sizeof links);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_thousand_nodes_keep_three_levels_as_relays_are_lost),
        cmocka_unit_test(no_node_is_put_below_a_suspect),
        cmocka_unit_test(each_site_and_each_leaf_has_one_link_to_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
