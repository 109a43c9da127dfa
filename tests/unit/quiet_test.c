// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include <stdlib.h>

#include "sched/quiet.h"

enum {
    MAX_NODES = 5,
    MAX_STATES = 256,
};

// As broker/node/pool.c behaves: a node tells its state only while idle. Each link keeps its order.
typedef struct {
    sched_quiet_node_t now, told;
    sched_quiet_node_t states[MAX_STATES]; // on their way to the root
    size_t states_sent, states_read;
    int lists; // on their way here
} node_t;

typedef struct {
    node_t nodes[MAX_NODES];
    size_t count;
    int lists_left;
    sched_quiet_t quiet;
} pool_t;

static void tell(node_t *node)
{
    const sched_quiet_node_t *now = &node->now, *told = &node->told;
    if (now->state == SCHED_BUSY || (now->state == told->state && now->sent == told->sent &&
                                     now->received == told->received && now->probe == told->probe))
        return;
    assert_true(node->states_sent < MAX_STATES);
    node->states[node->states_sent++] = node->told = node->now;
}

// Sends a list, falls idle, or, if it is not the first node, may retire with no list on its way to it.
static void work(pool_t *pool, node_t *node)
{
    node_t *peer = &pool->nodes[lrand48() % pool->count];
    if (lrand48() % 3 == 0 || pool->lists_left == 0) {
        bool retires = node != pool->nodes && node->lists == 0 && lrand48() % 8 == 0;
        node->now.state = retires ? SCHED_RETIRED : SCHED_IDLE;
    } else if (peer != node && peer->now.state != SCHED_RETIRED) {
        pool->lists_left--;
        node->now.sent++;
        peer->lists++;
    }
}

static sched_verdict_t step(pool_t *pool)
{
    size_t index = lrand48() % pool->count;
    node_t *node = &pool->nodes[index];
    long choice = lrand48() % 8;
    if (choice < 3 && node->states_read < node->states_sent)
        return sched_quiet_note(&pool->quiet, index, node->states[node->states_read++]);
    if (choice == 3 && node->now.state == SCHED_BUSY) {
        work(pool, node);
    } else if (choice == 4 && node->lists > 0) {
        node->lists--;
        node->now.received++;
        node->now.state = SCHED_BUSY;
    } else if (choice == 5 && node->now.state != SCHED_RETIRED) {
        node->now.probe += node->now.probe < pool->quiet.probe;
    }
    tell(node);
    return SCHED_GO_ON;
}

static void in_any_order_of_messages_a_pool_finishes_and_never_early(void **state)
{
    static pool_t pool;
    int misled = 0;
    for (int seed = 0; seed < 5000; seed++) {
        srand48(seed);
        sched_quiet_node_t known[MAX_NODES] = {0};
        pool = (pool_t){.count = 1 + seed % MAX_NODES, .lists_left = lrand48() % 30};
        pool.quiet = sched_quiet_begin(known, pool.count);
        for (int steps = 0; step(&pool) != SCHED_FINISHED; steps++)
            if (steps > 100000)
                fail_msg("seed %d never finishes", seed);
        for (size_t i = 0; i < pool.count; i++)
            if (pool.nodes[i].now.state == SCHED_BUSY || pool.nodes[i].lists > 0)
                fail_msg("seed %d finishes while node %zu has work", seed, i);
        misled += pool.quiet.probe > 1;
    }
    // Else these orders would not show what the probes are for.
    assert_true(misled > 10);
}

static sched_verdict_t note(sched_quiet_t *quiet, size_t node, sched_state_t state)
{
    return sched_quiet_note(quiet, node, (sched_quiet_node_t){.state = state});
}

static void producers_go_on_once_all_nodes_are_stalled(void **state)
{
    sched_quiet_t quiet = sched_quiet_begin((sched_quiet_node_t[2]){0}, 2);
    for (int round = 0; round < 2; round++) {
        assert_int_equal(note(&quiet, 0, SCHED_STALLED), SCHED_GO_ON);
        assert_int_equal(note(&quiet, 1, SCHED_STALLED), SCHED_GROW);
    }
}

static void a_producer_waits_for_idle_nodes_unless_one_has_retired(void **state)
{
    sched_quiet_t quiet = sched_quiet_begin((sched_quiet_node_t[3]){0}, 3);
    assert_int_equal(note(&quiet, 0, SCHED_STALLED), SCHED_GO_ON);
    assert_int_equal(note(&quiet, 1, SCHED_IDLE), SCHED_GO_ON);
    assert_int_equal(note(&quiet, 2, SCHED_RETIRED), SCHED_GROW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_any_order_of_messages_a_pool_finishes_and_never_early),
        cmocka_unit_test(producers_go_on_once_all_nodes_are_stalled),
        cmocka_unit_test(a_producer_waits_for_idle_nodes_unless_one_has_retired),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
