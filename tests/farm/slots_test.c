// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "../unit/unit.h"
#include "sched/queue.h"
#include "sched/slots.h"

static slots_t rank(const slots_node_t *nodes, uint32_t count)
{
    slots_node_t *own = calloc(count, sizeof *own);
    assert_non_null(own);
    for (uint32_t id = 0; own && id < count; id++)
        own[id] = nodes[id];
    slots_t slots;
    assert_true(slots_rank(&slots, own, count));
    return slots;
}

// `order` has each slot's node, as a digit.
static void assert_order(slots_t slots, const char *order)
{
    assert_int_equal(slots.count, strlen(order));
    for (uint32_t slot = 0; slot < slots.count; slot++) {
        assert_int_equal(slots.places[slot].node, order[slot] - '0');
        assert_int_equal(slots_number(&slots, slots.places[slot].node, slots.places[slot].task), slot);
    }
    slots_free(&slots);
}

static void the_fastest_slots_come_first(void **state)
{
    assert_order(rank((slots_node_t[]){{2, .speed = 0.5}, {1, .speed = 2}, {3, .speed = 1}}, 3), "122200");
}

static void equal_nodes_take_turns(void **state)
{
    assert_order(rank((slots_node_t[]){{3, .speed = 1}, {1, .speed = 1}, {2, .speed = 1}}, 3), "012020");
}

static void one_unknown_speed_makes_all_equal(void **state)
{
    const double unknown[] = {0, -1, NAN, INFINITY};
    for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++) {
        slots_t slots =
            rank((slots_node_t[]){{2, .speed = 0.5}, {1, .speed = unknown[i]}, {2, .speed = 3}}, 3);
        assert_near(slots.nodes[2].speed, 1, 0);
        assert_order(slots, "01202");
    }
}

static void a_queue_gives_the_highest_key_and_then_the_lowest_node(void **state)
{
    enum {
        NODES = 40
    };
    unsigned short seed[3] = {1};
    long keys[NODES] = {0}; // 0 for one that is absent
    sched_queue_t queue;
    assert_true(sched_queue_init(&queue, NODES));
    for (int step = 0; step < 20000; step++) {
        size_t node = nrand48(seed) % NODES, best = 0, count = 0;
        keys[node] = nrand48(seed) % 2 * (nrand48(seed) % 30);
        if (keys[node])
            sched_queue_put(&queue, node, keys[node]);
        else
            sched_queue_drop(&queue, node);
        for (size_t i = 0; i < NODES; i++) {
            count += keys[i] > 0;
            if (keys[i] > keys[best])
                best = i;
        }
        assert_int_equal(queue.count, count);
        assert_true(count == 0 || queue.each[0].node == best);
    }
    sched_queue_free(&queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fastest_slots_come_first),
        cmocka_unit_test(equal_nodes_take_turns),
        cmocka_unit_test(one_unknown_speed_makes_all_equal),
        cmocka_unit_test(a_queue_gives_the_highest_key_and_then_the_lowest_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
