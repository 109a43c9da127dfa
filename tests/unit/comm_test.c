// SPDX-License-Identifier: GPL-2.0-or-later
// Placement by predicted time, for --dwm-comm.
#include "place_fixture.h"

#include <stdlib.h>

static const net_link_t FAST = {1e9, 0}, SLOW = {1e8, 0};
static place_uplink_t switches[MAX_NODES], ports[MAX_NODES];
static place_network_t network = {switches, ports, 0, false};

// Switch 1 is the top, and each `size` nodes have a leaf below it.
static void join(size_t size, net_link_t uplink, const char *comm)
{
    place.leaves = (place.count + size - 1) / size;
    place.pods = 1;
    network.switch_count = place.leaves + 2;
    for (size_t i = 1; i < network.switch_count; i++)
        switches[i] = (place_uplink_t){i > 1, 1, uplink};
    for (size_t i = 0; i < place.count; i++) {
        nodes[i].leaf = i / size;
        ports[i] = (place_uplink_t){2 + i / size, 1, FAST};
    }
    place.network = &network;
    assert_null(place_request_set(&place.job.request, "dwm-comm", comm));
}

static void two_sites(const char *comm)
{
    LAY_OUT(2, 2, 1, 1, 2, 0.5, 0.5);
    join(3, SLOW, comm);
}

static const wire_placement_t *explain(void)
{
    static wire_placement_t placement;
    char text[WIRE_PLACEMENT_MAX_TEXT];
    place_explain(&place, true, &placement);
    wire_placement_encode(&placement, text);
    assert_true(wire_placement_decode(text, &placement));
    return &placement;
}

static void the_flag_takes_a_percentage_and_a_size(void **state)
{
    place_request_t request = {0}, decoded;
    char text[PLACE_REQUEST_MAX_TEXT];
    assert_null(place_request_set(&request, "dwm-comm", "12.5%,4k"));
    place_request_encode(&request, text);
    assert_true(place_request_decode(text, &decoded));
    assert_int_equal(decoded.comm_permille, 125);
    assert_int_equal(decoded.message_bytes, 4096);
    const char *bad[] = {"",     "0.4",   "101",    "-5",    "nan",    "1e1", "40,",
                         "40,0", "40,2G", "40,1Kb", "40,-1", "40,1,2", "40;1"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_contains(place_request_set(&request, "dwm-comm", bad[i]), "PCT[,BYTES]");
}

static void a_talkative_job_keeps_to_one_site_and_both_terms_are_told(void **state)
{
    two_sites("50");
    assert_string_equal(choose(), "n[1-2]");
    const wire_placement_t *placement = explain();
    assert_int_equal(placement->forecast.compute, 1000);
    assert_int_equal(placement->forecast.communicate, 500);
    assert_string_equal(placement->runner_up.nodes, "n[4-5]");
    assert_int_equal(placement->runner_up.compute, 2000);
}

// The times are 2(1 - p) + p in one site and (1 - p) + 10p across both, which meet at p = 10%.
static void the_choice_turns_where_the_times_meet(void **state)
{
    two_sites("9");
    assert_string_equal(choose(), "n[1,4]");
    assert_string_equal(explain()->runner_up.nodes, "n[1-2]");
    two_sites("11");
    assert_string_equal(choose(), "n[1-2]");
    assert_string_equal(explain()->runner_up.nodes, "n[1,4]");
}

static void small_messages_mind_latency_and_large_ones_do_not(void **state)
{
    for (int large = 0; large < 2; large++) {
        LAY_OUT(2, 2, 1, 1, 2, 0.5, 0.5);
        join(3, (net_link_t){1e9, 1e-4}, large ? "30,16M" : "30,1K");
        assert_string_equal(choose(), large ? "n[1,4]" : "n[1-2]");
    }
}

static void a_slow_card_or_uplink_is_avoided(void **state)
{
    LAY_OUT(2, 2, 2, 1.5);
    join(3, FAST, "50");
    ports[1].link = SLOW;
    assert_string_equal(choose(), "n[1,3]");
    LAY_OUT(4, 2, 2, 2, 2, 2, 2);
    join(2, FAST, "50");
    switches[2].link = SLOW;
    assert_string_equal(choose(), "n[3-6]");
}

static void weights_names_floors_and_switches_come_first(void **state)
{
    two_sites("1");
    nodes[3].tier = 1;
    assert_string_equal(choose(), "n[1-2]");
    two_sites("1");
    place.job.max_leaves = 1;
    assert_string_equal(choose(), "n[1-2]");
    two_sites("90");
    nodes[1].tier = nodes[2].tier = nodes[4].tier = nodes[5].tier = 1;
    assert_string_equal(choose(), "n[1,4]");
    two_sites("90");
    nodes[5].required = true;
    assert_string_equal(choose(), "n[4,6]");
    two_sites("90");
    place.job.floor = 0.9;
    assert_string_equal(choose(), "n[1,4]");
    two_sites("1");
    place.job.request.policy = PLACE_THRIFTY;
    assert_string_equal(choose(), "n[5-6]");
    assert_contains(explain()->note, "thrifty");
}

static void a_plan_that_the_allocator_refuses_costs_the_job_nothing(void **state)
{
    two_sites("1");
    unfit[3] = true;
    assert_string_equal(choose(), "n[1-2]");
    assert_string_not_equal(explain()->runner_up.nodes, "n[1,4]");
}

// Here the best pair is found by trying all, and the allocator refuses some nodes in every other round.
static void random_pairs_start_whenever_stock_would_and_are_the_best(void **state)
{
    unsigned short seed[3] = {7};
    for (int round = 0; round < 400; round++) {
        float speeds[12];
        for (int i = 0; i < 12; i++)
            speeds[i] = 1 << nrand48(seed) % 4;
        lay_out(2, 12, speeds);
        join(3, FAST, round % 4 < 2 ? "5" : "40");
        for (int leaf = 0; leaf < 4; leaf++)
            switches[2 + leaf].link.bytes_per_s /= 1 << nrand48(seed) % 4;
        double share = place.job.request.comm_permille / 1e3, best = INFINITY;
        for (int a = 0; a < 12; a++) {
            unfit[a] = round % 2 && nrand48(seed) % 4;
            for (int b = 0; b < a; b++) {
                double rate = a / 3 == b / 3 ? 1e9
                                             : fmin(switches[ports[a].parent].link.bytes_per_s,
                                                    switches[ports[b].parent].link.bytes_per_s);
                if (!unfit[a] && !unfit[b])
                    best = fmin(best, (1 - share) * place.reference / fminf(speeds[a], speeds[b]) +
                                          share * 1e9 / rate);
            }
        }
        assert_int_equal(*choose() != '\0', isfinite(best));
        assert_true(trials <= 13);
        if (round % 2 == 0)
            assert_near(place.forecast.compute + place.forecast.communicate, best, 0.011 * best);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_flag_takes_a_percentage_and_a_size),
        cmocka_unit_test(a_talkative_job_keeps_to_one_site_and_both_terms_are_told),
        cmocka_unit_test(the_choice_turns_where_the_times_meet),
        cmocka_unit_test(small_messages_mind_latency_and_large_ones_do_not),
        cmocka_unit_test(a_slow_card_or_uplink_is_avoided),
        cmocka_unit_test(weights_names_floors_and_switches_come_first),
        cmocka_unit_test(a_plan_that_the_allocator_refuses_costs_the_job_nothing),
        cmocka_unit_test(random_pairs_start_whenever_stock_would_and_are_the_best),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
