// SPDX-License-Identifier: GPL-2.0-or-later
// The replay's queue, backfill and choice of nodes, on cases that can be worked out by hand.
#include <errno.h>
#include <stdlib.h>

#include "replay/replay.h"
#include "replay/select.h"
#include "unit.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    MINUTE = 60,
    HOUR = 3600,
    DAY = 24 * HOUR,
    MAX_JOBS = 500,
};

static replay_outcome_t outcomes[MAX_JOBS];

static replay_node_t node(uint16_t cpus, double speed)
{
    return (replay_node_t){.name = "n", .cpus = cpus, .memory_mb = 1000, .partitions = 1, .speed = speed};
}

// Its limit is its work.
static replay_job_t job(double submit_s, double work_s, uint32_t nodes, uint32_t cpus)
{
    return (replay_job_t){.submit_s = submit_s,
                          .work_s = work_s,
                          .limit_s = work_s,
                          .partitions = 1,
                          .nodes = nodes,
                          .cpus = cpus};
}

static replay_result_t run(replay_cluster_t cluster, const replay_job_t *jobs, size_t count,
                           place_policy_t policy)
{
    replay_result_t result;
    assert_true(replay_run(&cluster, jobs, count, policy, &result, outcomes));
    return result;
}

#define CLUSTER(nodes, ...)                                                                                  \
    ((replay_cluster_t){nodes, COUNT(nodes), .backfill = {.max_jobs = 0, __VA_ARGS__}})
#define RUN(nodes, jobs, policy) run(CLUSTER(nodes, ), jobs, COUNT(jobs), policy)

static void a_job_runs_at_its_slowest_nodes_speed(void **state)
{
    replay_node_t nodes[] = {node(4, 2), node(4, 0.5)};
    replay_job_t jobs[] = {job(10, 100, 2, 8), job(20, 100, 1, 4)};
    replay_result_t result = RUN(nodes, jobs, PLACE_OFF);
    assert_near(outcomes[0].end_s, 210, 0);
    assert_near(outcomes[1].start_s, 210, 0);
    assert_near(outcomes[1].end_s, 260, 0);
    assert_near(result.all.wait_s, 95, 1e-9);
    assert_near(result.all.turnaround_s, 220, 1e-9);
    assert_int_equal(result.overruns, 1);
}

static void dwm_takes_the_fast_node_and_stock_the_first(void **state)
{
    replay_node_t nodes[] = {node(4, 1), node(4, 2), node(4, 0.5)};
    replay_job_t jobs[] = {job(0, 100, 1, 1)};
    assert_near(RUN(nodes, jobs, PLACE_OFF).all.turnaround_s, 100, 0);
    assert_near(RUN(nodes, jobs, PLACE_FAST).all.turnaround_s, 50, 0);
    assert_near(RUN(nodes, jobs, PLACE_THRIFTY).all.turnaround_s, 200, 0);
}

static void dwm_finds_the_one_fast_node_of_a_large_cluster(void **state)
{
    static replay_node_t nodes[1000];
    for (size_t i = 0; i < COUNT(nodes); i++)
        nodes[i] = node(4, i == 778 ? 2 : 1);
    replay_job_t jobs[] = {job(0, 100, 1, 3), job(0, 100, 1, 3), job(0, 100, 1, 1)};
    RUN(nodes, jobs, PLACE_FAST);
    assert_int_equal(outcomes[0].first_node, 778);
    assert_int_not_equal(outcomes[1].first_node, 778);
    assert_int_equal(outcomes[2].first_node, 778);
}

static void weight_comes_before_speed(void **state)
{
    replay_node_t nodes[] = {node(4, 2), node(4, 1)};
    nodes[0].weight = 5;
    replay_job_t jobs[] = {job(0, 100, 1, 1)};
    for (place_policy_t policy = 0; policy < PLACE_POLICY_COUNT; policy++) {
        RUN(nodes, jobs, policy);
        assert_int_equal(outcomes[0].first_node, 1);
    }
}

static void backfill_starts_only_what_ends_before_the_reservation(void **state)
{
    replay_node_t nodes[] = {node(1, 1), node(1, 1)};
    replay_job_t jobs[] = {job(0, HOUR, 1, 1), job(1, HOUR, 2, 2), job(2, 2 * HOUR, 1, 1),
                           job(3, 10 * MINUTE, 1, 1)};
    RUN(nodes, jobs, PLACE_OFF);
    assert_near(outcomes[1].start_s, HOUR, 0);
    assert_near(outcomes[2].start_s, 2 * HOUR, 0);
    assert_near(outcomes[3].start_s, 31, 0); // one interval after the pass that the second job caused
    run(CLUSTER(nodes, .interval_s = 100), jobs, COUNT(jobs), PLACE_OFF);
    assert_near(outcomes[3].start_s, 101, 0);
}

static void backfill_goes_by_limits_and_not_by_run_times(void **state)
{
    replay_node_t nodes[] = {node(1, 1), node(1, 1)};
    replay_job_t jobs[] = {job(0, HOUR, 1, 1), job(1, HOUR, 2, 2), job(2, MINUTE, 1, 1)};
    jobs[2].limit_s = INFINITY;
    RUN(nodes, jobs, PLACE_OFF);
    assert_near(outcomes[2].start_s, 2 * HOUR, 0);
}

static void backfill_protects_every_waiting_job(void **state)
{
    replay_node_t nodes[] = {node(1, 1), node(1, 1), node(1, 1)};
    replay_job_t jobs[] = {job(0, HOUR, 2, 2), job(1, HOUR, 2, 2), job(1, HOUR, 3, 3),
                           job(1, 3 * HOUR, 1, 1)};
    RUN(nodes, jobs, PLACE_OFF);
    assert_near(outcomes[2].start_s, 2 * HOUR, 0);
    assert_near(outcomes[3].start_s, 3 * HOUR, 0);
}

static void backfill_reserves_nothing_beyond_its_window(void **state)
{
    replay_node_t nodes[] = {node(1, 1), node(1, 1)};
    replay_job_t jobs[] = {job(0, 2 * DAY, 1, 1), job(1, HOUR, 2, 2), job(1, 3 * DAY, 1, 1)};
    RUN(nodes, jobs, PLACE_OFF);
    assert_near(outcomes[2].start_s, 1, 0);
    run(CLUSTER(nodes, .window_s = 3 * DAY), jobs, COUNT(jobs), PLACE_OFF);
    assert_near(outcomes[1].start_s, 2 * DAY, 0);
}

static void backfill_looks_at_only_so_many_jobs(void **state)
{
    replay_node_t nodes[] = {node(1, 1), node(1, 1)};
    replay_job_t jobs[] = {job(0, HOUR, 1, 1), job(1, HOUR, 2, 2), job(1, HOUR, 2, 2), job(1, MINUTE, 1, 1)};
    replay_cluster_t cluster = CLUSTER(nodes, );
    cluster.backfill.max_jobs = 2;
    run(cluster, jobs, COUNT(jobs), PLACE_OFF);
    assert_true(outcomes[3].start_s >= HOUR);
    cluster.backfill.max_jobs = 3;
    run(cluster, jobs, COUNT(jobs), PLACE_OFF);
    assert_near(outcomes[3].start_s, 1, 0);
}

static void a_blocked_partition_holds_up_no_other(void **state)
{
    replay_node_t nodes[] = {node(1, 1), node(1, 1)};
    nodes[1].partitions = 1ULL << 63;
    replay_job_t jobs[] = {job(0, HOUR, 1, 1), job(1, HOUR, 1, 1), job(2, HOUR, 1, 1), job(3, HOUR, 1, 1)};
    jobs[2].partitions = nodes[1].partitions;
    jobs[3].partitions |= nodes[1].partitions;
    RUN(nodes, jobs, PLACE_OFF);
    assert_near(outcomes[1].start_s, HOUR, 0);
    assert_near(outcomes[2].start_s, 2, 0);
    assert_near(outcomes[3].start_s, HOUR + 2, 0);
    assert_int_equal(outcomes[3].first_node, 1);
}

static void memory_gpus_and_exclusive_jobs_each_fill_a_node(void **state)
{
    replay_node_t nodes[] = {node(8, 1)};
    nodes[0].gpus = 2;
    for (int kind = 0; kind < 5; kind++) {
        replay_job_t jobs[] = {job(0, HOUR, 1, 1), job(0, HOUR, 1, 1)};
        jobs[0].memory_mb = 500;
        jobs[1].memory_mb = kind == 1 ? 501 : 500;
        jobs[0].gpus = 1;
        jobs[1].gpus = kind == 2 ? 2 : 1;
        jobs[0].is_exclusive = kind == 3;
        jobs[1].is_exclusive = kind == 4;
        RUN(nodes, jobs, PLACE_OFF);
        assert_near(outcomes[1].start_s, kind ? HOUR : 0, 0);
    }
}

static void cpus_are_spread_unevenly_only_if_they_must_be(void **state)
{
    replay_node_t nodes[] = {node(2, 1), node(2, 1), node(4, 1), node(16, 1)};
    replay_job_t jobs[] = {job(0, HOUR, 2, 20), job(0, HOUR, 2, 3), job(0, HOUR, 1, 1), job(0, HOUR, 2, 19)};
    RUN(nodes, jobs, PLACE_OFF);
    assert_int_equal(outcomes[0].first_node, 2);
    assert_near(outcomes[1].start_s, 0, 0);
    assert_near(outcomes[2].start_s, 0, 0);
    assert_near(outcomes[3].start_s, HOUR, 0);
}

static void jobs_that_can_never_run_are_counted_and_block_nothing(void **state)
{
    replay_node_t nodes[] = {node(4, 1), node(8, 1)};
    replay_job_t jobs[] = {job(0, 1, 1, 9), job(0, 1, 3, 3), job(0, 1, 2, 13), job(0, 1, 1, UINT32_MAX),
                           job(0, 1, 1, 1), job(0, 1, 1, 1), job(0, 1, 1, 1),  job(0, 1, 2, 12)};
    jobs[4].memory_mb = 1001;
    jobs[5].gpus = 1;
    jobs[6].partitions = 2;
    replay_result_t result = RUN(nodes, jobs, PLACE_FAST);
    assert_int_equal(result.unfit, 7);
    assert_near(result.all.turnaround_s, 1, 0);
    for (size_t i = 0; i < COUNT(jobs); i++) {
        assert_int_equal(replay_fits(&CLUSTER(nodes, ), &jobs[i]), i == 7);
        assert_int_equal(isnan(outcomes[i].start_s) == 0, i == 7);
    }
}

static void jobs_fall_into_four_classes(void **state)
{
    replay_node_t nodes[] = {node(4, 1), node(8, 1)};
    replay_job_t jobs[] = {job(0, 1, 1, 1),  job(10, 2, 1, 3), job(20, 4, 1, 6), job(30, 5, 1, 4),
                           job(40, 6, 1, 8), job(50, 7, 1, 1), job(60, 9, 2, 2)};
    jobs[5].is_exclusive = true;
    replay_result_t result = RUN(nodes, jobs, PLACE_OFF);
    const size_t counts[] = {1, 2, 3, 1};
    const double means_s[] = {1, 3, 6, 9};
    for (int i = 0; i < REPLAY_CLASS_COUNT; i++) {
        assert_int_equal(result.classes[i].jobs, counts[i]);
        assert_near(result.classes[i].turnaround_s, means_s[i], 1e-9);
    }
}

static void an_owner_slows_jobs_while_the_node_is_overfull(void **state)
{
    const replay_load_t loads[] = {{100, 2}, {300, 0}};
    replay_node_t nodes[] = {node(2, 1)};
    nodes[0].loads = loads;
    nodes[0].load_count = COUNT(loads);
    replay_job_t whole[] = {job(0, 1000, 1, 2)};
    assert_near(RUN(nodes, whole, PLACE_OFF).all.turnaround_s, 1100, 1e-6);
    // Two thirds of a CPU alone, and half while the second job runs.
    replay_job_t halves[] = {job(0, 1000, 1, 1), job(160, 25, 1, 1)};
    RUN(nodes, halves, PLACE_OFF);
    assert_near(outcomes[1].end_s, 210, 1e-6);
    assert_near(outcomes[0].end_s, 1000 + 150 / 3.0 + 25, 1e-6);
}

static void dwm_avoids_a_busy_owner(void **state)
{
    const replay_load_t loads[] = {{0, 12}};
    replay_node_t nodes[] = {node(4, 2), node(4, 1)};
    nodes[0].loads = loads;
    nodes[0].load_count = COUNT(loads);
    replay_job_t jobs[] = {job(5, 100, 1, 4)};
    assert_near(RUN(nodes, jobs, PLACE_OFF).all.turnaround_s, 200, 1e-6);
    assert_near(RUN(nodes, jobs, PLACE_FAST).all.turnaround_s, 100, 1e-6);
}

static void assert_invalid(replay_node_t only, size_t node_count, replay_job_t second)
{
    replay_job_t jobs[] = {job(5, 1, 1, 1), second};
    replay_result_t result;
    errno = 0;
    assert_false(replay_run(&(replay_cluster_t){.nodes = &only, .node_count = node_count}, jobs, 2, PLACE_OFF,
                            &result, NULL));
    assert_int_equal(errno, EINVAL);
}

static void bad_arguments_are_refused(void **state)
{
    const replay_job_t bad[] = {job(4, 1, 1, 1),        job(NAN, 1, 1, 1), job(5, -1, 1, 1),
                                job(5, INFINITY, 1, 1), job(5, NAN, 1, 1), job(5, 1, 0, 1),
                                job(5, 1, 2, 1)};
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_invalid(node(1, 1), 1, bad[i]);
    assert_invalid(node(1, 0), 1, job(5, 1, 1, 1));
    assert_invalid(node(1, NAN), 1, job(5, 1, 1, 1));
    assert_invalid(node(1, 1), 0, job(5, 1, 1, 1));
}

static void no_jobs_give_no_means(void **state)
{
    replay_node_t nodes[] = {node(1, 1)};
    replay_result_t result = run(CLUSTER(nodes, ), NULL, 0, PLACE_FAST);
    assert_int_equal(result.all.jobs, 0);
    assert_near(result.all.turnaround_s, 0, 0);
}

static void assert_room_at_start(const replay_node_t *nodes, const replay_job_t *jobs, size_t started)
{
    const replay_node_t *host = &nodes[outcomes[started].first_node];
    uint64_t cpus = 0, memory_mb = 0, gpus = 0;
    for (size_t i = 0; i < MAX_JOBS; i++) {
        if (outcomes[i].first_node != outcomes[started].first_node ||
            !(outcomes[i].start_s <= outcomes[started].start_s &&
              outcomes[started].start_s < outcomes[i].end_s))
            continue;
        cpus += jobs[i].is_exclusive ? host->cpus : jobs[i].nodes == 1 ? jobs[i].cpus : 1;
        memory_mb += jobs[i].memory_mb;
        gpus += jobs[i].gpus;
    }
    assert_true(host->partitions & jobs[started].partitions);
    assert_true(cpus <= host->cpus && memory_mb <= host->memory_mb && gpus <= host->gpus);
}

static void random_workloads_all_run_and_overfill_no_node(void **state)
{
    static replay_job_t jobs[MAX_JOBS];
    replay_node_t nodes[70];
    srand48(1);
    for (size_t i = 0; i < COUNT(nodes); i++) {
        nodes[i] = node(2 << lrand48() % 4, 0.5 + drand48());
        nodes[i].gpus = lrand48() % 3;
        nodes[i].partitions = 1 + lrand48() % 7;
        nodes[i].weight = lrand48() % 2;
    }
    for (size_t i = 0; i < MAX_JOBS; i++) {
        uint32_t count = lrand48() % 4 ? 1 : 2 + lrand48() % 14;
        jobs[i] = job(50.0 * i, 1 + HOUR * drand48(), count, count + lrand48() % (12L * count));
        jobs[i].limit_s *= 3 * drand48();
        jobs[i].partitions = 1 + lrand48() % 7;
        jobs[i].memory_mb = lrand48() % 600;
        jobs[i].gpus = lrand48() % 8 == 0;
        jobs[i].is_exclusive = lrand48() % 10 == 0;
    }
    for (place_policy_t policy = 0; policy < PLACE_POLICY_COUNT; policy++) {
        replay_cluster_t cluster = CLUSTER(nodes, );
        cluster.backfill.max_jobs = 30;
        replay_result_t result = run(cluster, jobs, MAX_JOBS, policy);
        assert_int_equal(result.all.jobs + result.unfit, MAX_JOBS);
        assert_true(result.all.wait_s > MINUTE && result.unfit < MAX_JOBS / 10);
        for (size_t i = 0; i < MAX_JOBS; i++) {
            if (!replay_fits(&CLUSTER(nodes, ), &jobs[i]))
                continue;
            double run_s = outcomes[i].end_s - outcomes[i].start_s;
            assert_true(outcomes[i].start_s >= jobs[i].submit_s);
            assert_true(run_s > jobs[i].work_s / 1.5 && run_s < jobs[i].work_s / 0.5);
            assert_room_at_start(nodes, jobs, i);
        }
    }
}

// `rooms` has a digit for each node. Returns the same for the CPUs that the job takes.
static const char *taken_from(const char *rooms, uint32_t nodes, uint32_t cpus)
{
    static char text[32];
    replay_offer_t offers[sizeof text];
    size_t count = 0;
    for (size_t i = 0; rooms[i]; i++)
        if (rooms[i] != '0')
            offers[count++] = (replay_offer_t){.node = i, .cpus = rooms[i] - '0'};
    replay_select_t *select = replay_select_create(sizeof text);
    replay_need_t need = {.nodes = nodes, .cpus = cpus, .is_uneven = true};
    const replay_offer_t *taken = replay_select(select, &need, offers, count);
    memset(text, '0', sizeof text);
    text[strlen(rooms)] = '\0';
    for (size_t i = 0; taken && i < nodes; i++)
        text[taken[i].node] = (char)('0' + taken[i].cpus);
    replay_select_destroy(select);
    return text;
}

static void cons_tres_takes_the_smallest_row_and_the_tightest_node(void **state)
{
    assert_string_equal(taken_from("8348", 1, 2), "0200");
    assert_string_equal(taken_from("2880540", 1, 2), "0000020");
    assert_string_equal(taken_from("4444044044", 2, 8), "0000044000");
}

static void cons_tres_takes_the_largest_rows_if_none_suffices(void **state)
{
    assert_string_equal(taken_from("2202220202", 4, 8), "0002220200");
}

static void cons_tres_drops_small_nodes_that_use_up_the_count(void **state)
{
    assert_string_equal(taken_from("1248", 2, 12), "0048");
    assert_string_equal(taken_from("1248", 2, 13), "0000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_runs_at_its_slowest_nodes_speed),
        cmocka_unit_test(dwm_takes_the_fast_node_and_stock_the_first),
        cmocka_unit_test(dwm_finds_the_one_fast_node_of_a_large_cluster),
        cmocka_unit_test(weight_comes_before_speed),
        cmocka_unit_test(backfill_starts_only_what_ends_before_the_reservation),
        cmocka_unit_test(backfill_goes_by_limits_and_not_by_run_times),
        cmocka_unit_test(backfill_protects_every_waiting_job),
        cmocka_unit_test(backfill_reserves_nothing_beyond_its_window),
        cmocka_unit_test(backfill_looks_at_only_so_many_jobs),
        cmocka_unit_test(a_blocked_partition_holds_up_no_other),
        cmocka_unit_test(memory_gpus_and_exclusive_jobs_each_fill_a_node),
        cmocka_unit_test(cpus_are_spread_unevenly_only_if_they_must_be),
        cmocka_unit_test(jobs_that_can_never_run_are_counted_and_block_nothing),
        cmocka_unit_test(jobs_fall_into_four_classes),
        cmocka_unit_test(an_owner_slows_jobs_while_the_node_is_overfull),
        cmocka_unit_test(dwm_avoids_a_busy_owner),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(no_jobs_give_no_means),
        cmocka_unit_test(random_workloads_all_run_and_overfill_no_node),
        cmocka_unit_test(cons_tres_takes_the_smallest_row_and_the_tightest_node),
        cmocka_unit_test(cons_tres_takes_the_largest_rows_if_none_suffices),
        cmocka_unit_test(cons_tres_drops_small_nodes_that_use_up_the_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
