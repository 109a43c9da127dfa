// SPDX-License-Identifier: GPL-2.0-or-later
// When the root lets nodes send more to a taker.
#include "unit.h"

#include "overlay/caps.h"
#include "overlay/credit.h"

enum {
    NODES = 4,
    CHUNK_BYTES = 1000,
};

static const step_t STEP = {.nodes = NODES, .memory_mib = 1};

static credit_t credit;
static int64_t left_bytes[NODES]; // as each node counts its credit
static unsigned grants;

static void grant(void *owner, uint32_t node, uint64_t bytes)
{
    left_bytes[node] += bytes;
    grants++;
}

static int begin(void **state)
{
    credit = credit_begin(&STEP, grant, NULL);
    grants = 0;
    for (int node = 0; node < NODES; node++)
        left_bytes[node] = caps_credit_bytes(&STEP);
    return 0;
}

static int end(void **state)
{
    credit_end(&credit);
    return 0;
}

// The nodes take turns at sending ten times a broker's memory, while they have credit. Returns what they
// sent.
static uint64_t send_all(bool is_on_its_way)
{
    uint64_t sent_bytes = 0;
    for (int turn = 0; turn < 10000; turn++) {
        uint32_t node = turn % NODES;
        if (left_bytes[node] <= 0)
            continue;
        left_bytes[node] -= CHUNK_BYTES;
        sent_bytes += CHUNK_BYTES;
        credit_spend(&credit, node, CHUNK_BYTES, is_on_its_way);
    }
    return sent_bytes;
}

static void credit_comes_back_when_half_is_spent(void **state)
{
    credit_spend(&credit, 2, caps_credit_bytes(&STEP) / 2 - 1, true);
    assert_int_equal(grants, 0);
    credit_spend(&credit, 2, 1, true);
    assert_int_equal(grants, 1);
    assert_int_equal(left_bytes[2], caps_credit_bytes(&STEP) + caps_credit_bytes(&STEP) / 2);
}

static void a_taker_that_takes_nothing_stops_the_nodes_within_the_memory(void **state)
{
    assert_in_range(send_all(true), caps_backlog_bytes(&STEP), STEP.memory_mib << 20);
    assert_int_equal(send_all(true), 0);
}

static void all_nodes_go_on_once_the_backlog_is_short(void **state)
{
    uint64_t excess_bytes = send_all(true) - caps_backlog_bytes(&STEP);
    credit_confirm(&credit, excess_bytes - 1);
    assert_int_equal(send_all(true), 0);
    credit_confirm(&credit, 1);
    for (int node = 0; node < NODES; node++)
        assert_int_equal(left_bytes[node], caps_credit_bytes(&STEP));
}

static void what_is_dropped_holds_nobody_up(void **state)
{
    assert_int_equal(send_all(false), 10000 * CHUNK_BYTES);
}

static void a_taker_that_confirms_too_much_gains_no_room(void **state)
{
    credit_confirm(&credit, 1 << 30);
    assert_in_range(send_all(true), caps_backlog_bytes(&STEP), STEP.memory_mib << 20);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(credit_comes_back_when_half_is_spent),
        TEST(a_taker_that_takes_nothing_stops_the_nodes_within_the_memory),
        TEST(all_nodes_go_on_once_the_backlog_is_short),
        TEST(what_is_dropped_holds_nobody_up),
        TEST(a_taker_that_confirms_too_much_gains_no_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
