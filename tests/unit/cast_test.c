// SPDX-License-Identifier: GPL-2.0-or-later
// Broadcast schedules and the search for sites, at sizes that no sandbox has.
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "net/schedule.h"
#include "net/sites.h"

enum {
    MOST = 10000
};

static const net_cast_t LARGE = {1e9, 65536, 5e7, 8}, SMALL = {1e6, 65536, 1e9, 8};
static net_host_t hosts[MOST];
static char places[MOST][16];
static uint32_t truth[MOST];

// Sites take turns in the hosts' order, and each has two leaves.
static void lay_out(uint32_t count, uint32_t sites)
{
    for (uint32_t i = 0; i < count; i++) {
        snprintf(places[i], sizeof places[i], "top.s%u.%u", i % sites % 1000, i / sites % 2);
        hosts[i] = (net_host_t){.place = places[i]};
    }
}

static uint32_t depth_of(uint32_t host, uint32_t source)
{
    uint32_t depth = 0;
    for (; host != source; host = hosts[host].parent)
        assert_true(hosts[host].parent >= 0 && !hosts[hosts[host].parent].is_absent && ++depth < MOST);
    return depth;
}

// Of the edges that leave a switch at this level, or enter one.
static uint32_t crossings(uint32_t count, unsigned level)
{
    uint32_t crossing = 0;
    for (uint32_t i = 0; i < count; i++)
        crossing +=
            hosts[i].parent >= 0 && net_closeness(hosts[i].place, hosts[hosts[i].parent].place) < level;
    return crossing;
}

static void closeness_counts_whole_names(void **state)
{
    assert_int_equal(net_closeness("top.s1", "top.s10"), 1);
    assert_int_equal(net_closeness("top.s1", "top.s1"), 2);
    assert_int_equal(net_closeness("top", "top.s1"), 1);
    assert_int_equal(net_closeness("a", "b"), 0);
    assert_int_equal(net_closeness("", ""), 0);
}

static void each_site_and_each_leaf_is_entered_once(void **state)
{
    for (int large = 0; large < 2; large++) {
        lay_out(MOST, 5);
        assert_true(net_schedule(hosts, MOST, 7, large ? LARGE : SMALL));
        assert_int_equal(crossings(MOST, 2), 4);
        assert_int_equal(crossings(MOST, 3), 9);
        uint32_t depth = depth_of(MOST - 1, 7);
        assert_true(large ? depth > 1000 : depth < 100);
    }
}

static void large_data_has_each_host_send_once(void **state)
{
    lay_out(9, 2);
    assert_true(net_schedule(hosts, 9, 8, LARGE));
    for (uint32_t i = 0; i < 9; i++)
        assert_true(hosts[i].children <= 1 && depth_of(i, 8) < 9);
}

static void slow_hosts_are_leaves_in_their_own_place_and_absent_ones_are_left_out(void **state)
{
    lay_out(40, 2);
    for (uint32_t i = 1; i < 40; i++) {
        hosts[i].is_slow = i % 3 == 0;
        hosts[i].is_absent = i % 7 == 0;
    }
    assert_true(net_schedule(hosts, 40, 0, LARGE));
    assert_int_equal(crossings(40, 3), 3);
    for (uint32_t i = 1; i < 40; i++) {
        assert_true(hosts[i].is_absent ? hosts[i].parent == NET_NO_PARENT : depth_of(i, 0) > 0);
        assert_true(hosts[i].children <= (hosts[i].is_slow || hosts[i].is_absent ? 0 : 2));
    }
}

static void a_place_of_slow_hosts_is_still_entered_once(void **state)
{
    lay_out(12, 2);
    for (uint32_t i = 1; i < 12; i += 4)
        hosts[i].is_slow = true;
    assert_true(net_schedule(hosts, 12, 0, LARGE));
    assert_int_equal(crossings(12, 3), 3);
}

// Far pairs share their link, and every rate is up to a fifth off. Returns the pairs that were measured.
static size_t survey(uint32_t count, net_verdict_t *verdicts, unsigned seed)
{
    net_sites_t *sites = net_sites_create(count);
    const net_pair_t *pairs;
    size_t measured = 0;
    for (uint32_t size; (size = net_sites_next_round(sites, &pairs)); measured += size) {
        uint32_t far = 0;
        bool is_paired[MOST] = {0};
        for (const net_pair_t *pair = pairs; pair < pairs + size; pair++) {
            far += truth[pair->a] != truth[pair->b];
            assert_false(is_paired[pair->a] || is_paired[pair->b] || pair->a == pair->b);
            is_paired[pair->a] = is_paired[pair->b] = true;
        }
        for (const net_pair_t *pair = pairs; pair < pairs + size; pair++)
            net_sites_note(sites, *pair,
                           (truth[pair->a] == truth[pair->b] ? 400 : 100.0 / far) *
                               (0.8 + 0.4 * rand_r(&seed) / RAND_MAX));
    }
    net_sites_judge(sites, verdicts);
    net_sites_destroy(sites);
    return measured;
}

static void assert_sites_are_found(uint32_t count, unsigned seed)
{
    static net_verdict_t verdicts[MOST];
    uint32_t first[8] = {0};
    assert_true(survey(count, verdicts, seed) <= 8 * (size_t)count);
    for (uint32_t i = count; i-- > 0;)
        first[truth[i]] = i;
    for (uint32_t i = 0; i < count; i++)
        assert_int_equal(verdicts[i].site, first[truth[i]]);
}

static void every_split_of_nine_hosts_in_two_sites_is_found(void **state)
{
    for (unsigned split = 0; split < 256; split++) {
        for (uint32_t i = 0; i < 9; i++)
            truth[i] = split >> i & 1;
        assert_sites_are_found(9, split);
    }
}

static void many_hosts_in_several_sites_need_few_pairs_each(void **state)
{
    for (unsigned sites = 1, seed = 1; sites <= 8; sites++) {
        for (int order = 0; order < 3; order++) {
            for (uint32_t i = 0; i < MOST; i++)
                truth[i] = order == 0 ? i % sites : order == 1 ? i * sites / MOST : rand_r(&seed) % sites;
            assert_sites_are_found(MOST, sites);
        }
    }
}

static void a_host_behind_its_own_slow_link_is_slow(void **state)
{
    net_verdict_t verdicts[6];
    memcpy(truth, (uint32_t[]){0, 0, 1, 0, 0, 0}, 6 * sizeof *truth);
    survey(6, verdicts, 1);
    for (uint32_t i = 0; i < 6; i++)
        assert_int_equal(verdicts[i].is_slow, i == 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(closeness_counts_whole_names),
        cmocka_unit_test(each_site_and_each_leaf_is_entered_once),
        cmocka_unit_test(large_data_has_each_host_send_once),
        cmocka_unit_test(slow_hosts_are_leaves_in_their_own_place_and_absent_ones_are_left_out),
        cmocka_unit_test(a_place_of_slow_hosts_is_still_entered_once),
        cmocka_unit_test(every_split_of_nine_hosts_in_two_sites_is_found),
        cmocka_unit_test(many_hosts_in_several_sites_need_few_pairs_each),
        cmocka_unit_test(a_host_behind_its_own_slow_link_is_slow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
