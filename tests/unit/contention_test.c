// SPDX-License-Identifier: GPL-2.0-or-later
// What foreign threads would take from a job, and how the scheduler's groups are read.
#include "scratch.h"

#include "probe/hierarchy.h"
#include "wire/score.h"

#define V1 "sys/fs/cgroup/cpu/"
#define V2 "sys/fs/cgroup/"

static contention_t model;
static hierarchy_t hierarchy;

static core_set_t cores(unsigned first, unsigned count)
{
    core_set_t set = {0};
    for (unsigned i = 0; i < count; i++)
        core_set_add(&set, first + i);
    return set;
}

static void node(unsigned core_count, unsigned cpus)
{
    core_set_t all = cores(0, core_count);
    contention_init(&model, &all, cpus);
}

static unsigned group(unsigned parent, double weight, double quota)
{
    return contention_add_group(&model, (contention_group_t){parent, weight, quota});
}

static void threads(unsigned count, int nice, unsigned in, core_set_t on)
{
    while (count--)
        contention_add_threads(&model, (contention_class_t){1, contention_weight_of_nice(nice), in, on});
}

static double share(double cpus, double tasks)
{
    return wire_core_share(WIRE_NO_OWNER, cpus, contention_solve(&model).load, tasks);
}

static void ordinary_threads_count_one_each(void **state)
{
    const unsigned sizes[] = {1, 2, 64}, counts[] = {0, 1, 3, 40, 63, 200};
    for (int i = 0; i < 3; i++) {
        for (int k = 0; k < 6; k++) {
            node(sizes[i], sizes[i]);
            threads(counts[k], 0, CONTENTION_TOP, model.cores);
            assert_near(contention_solve(&model).load, counts[k], 1e-6);
            assert_near(contention_solve(&model).occupied, fmin(counts[k], sizes[i]), 1e-6);
        }
    }
}

static void a_thread_counts_by_its_weight(void **state)
{
    const double weights[] = {contention_weight_of_nice(19), contention_weight_of_nice(5),
                              contention_weight_of_nice(-5), CONTENTION_IDLE_WEIGHT, CONTENTION_REAL_TIME},
                 shares[] = {0.986, 0.753, 0.247, 0.997, 0.05};
    for (int i = 0; i < 5; i++) {
        node(1, 1);
        contention_add_threads(&model, (contention_class_t){1, weights[i], CONTENTION_TOP, model.cores});
        assert_near(share(1, 1), shares[i], 0.001);
    }
}

static void pinned_threads_take_only_their_own_cores(void **state)
{
    node(2, 2);
    threads(8, 0, CONTENTION_TOP, cores(1, 1));
    assert_near(share(2, 1), 1, 1e-9);
    assert_near(contention_solve(&model).occupied, 1, 1e-9);
    node(2, 2);
    threads(8, 0, CONTENTION_TOP, cores(2, 2));
    assert_near(share(2, 2), 1, 1e-9);
    assert_near(contention_solve(&model).occupied, 0, 0);
}

static void two_niced_loops_on_one_cpu_of_two_occupy_it_in_the_background(void **state)
{
    node(2, 2);
    threads(2, 19, CONTENTION_TOP, cores(0, 1));
    contention_result_t result = contention_solve(&model);
    assert_near(result.load, 0.029, 0.001);
    assert_near(result.occupied, 1, 1e-9);
    assert_near(result.foreground, 0.029, 0.001);
}

static void a_thread_takes_a_whole_core_and_its_sibling_no_second_one(void **state)
{
    node(8, 16);
    threads(4, 0, CONTENTION_TOP, model.cores);
    assert_near(share(16, 8), 1, 1e-9);
    assert_near(share(16, 16), 8.0 / 12, 1e-9);
    node(8, 16);
    threads(2, 0, CONTENTION_TOP, cores(3, 1));
    assert_near(contention_solve(&model).occupied, 2, 1e-9);
}

static void between_groups_only_the_groups_weights_count(void **state)
{
    const int nices[] = {19, 0, -10};
    for (int i = 0; i < 3; i++) {
        node(4, 4);
        model.job_group = group(group(CONTENTION_TOP, 3, INFINITY), 0.1, INFINITY);
        threads(20, nices[i], group(CONTENTION_TOP, 1, INFINITY), model.cores);
        assert_near(share(4, 4), 0.75, 1e-9);
    }
}

static void threads_take_no_more_than_their_groups_quota(void **state)
{
    node(4, 4);
    threads(20, 0, group(group(CONTENTION_TOP, 100, 0.5), 1, INFINITY), model.cores);
    assert_near(contention_solve(&model).load, 0.5, 1e-9);
    assert_near(contention_solve(&model).occupied, 0.5, 1e-9);
}

// The shares were measured on Linux, with a quota of a tenth of a CPU.
static void a_quota_is_shared_by_weight_only_on_one_cpu(void **state)
{
    const struct {
        unsigned node_cores, count, nice, first_core;
        double share;
    } cases[] = {{1, 1, 0, 0, 0.5},  {1, 3, 0, 0, 0.24}, {1, 2, 19, 0, 0.97}, {1, 1, 5, 0, 0.76},
                 {1, 2, 19, 1, 0.5}, {1, 2, 0, 1, 0.54}, {2, 2, 19, 1, 0.44}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        node(cases[i].node_cores, cases[i].node_cores);
        model.job_group = group(CONTENTION_TOP, 1, 0.1);
        threads(cases[i].count, cases[i].nice, model.job_group, cores(cases[i].first_core, 1));
        assert_near(share(1, 1), cases[i].share, 0.07);
    }
}

static void more_classes_and_groups_than_fit_are_still_counted(void **state)
{
    node(512, 512);
    for (unsigned core = 0; core < 200; core++)
        threads(1, 0, group(CONTENTION_TOP, 1, INFINITY), cores(core, 1));
    assert_near(contention_solve(&model).occupied, 200, 1e-6);
}

// What one task keeps on one core beside a thread of each of the first `count` processes.
static double share_beside(pid_t count, int nice)
{
    node(1, 1);
    hierarchy_open(&hierarchy, ".", &model);
    for (pid_t pid = 1; pid <= count; pid++)
        threads(1, nice, hierarchy_group_of(&hierarchy, pid), model.cores);
    return share(1, 1);
}

static void v2_groups_count_as_far_as_the_controller_reaches(void **state)
{
    scratch_write(V2 "cgroup.controllers", "cpu");
    scratch_write("proc/self/cgroup", "0::/system.slice/slurmd.service\n");
    scratch_write("proc/1/cgroup", "0::/user.slice/user-5.slice\n");
    assert_near(share_beside(1, 19), 0.986, 0.001);
    scratch_write(V2 "system.slice/cpu.weight", "100\n");
    scratch_write(V2 "user.slice/cpu.weight", "300\n");
    scratch_write(V2 "user.slice/cpu.max", "max 100000\n");
    assert_near(share_beside(1, 19), 0.25, 1e-9);
    scratch_write(V2 "user.slice/cpu.max", "10000 100000\n");
    assert_near(share_beside(1, 19), 1 / 1.1, 0.01);
    scratch_write(V2 "user.slice/cpu.idle", "1\n");
    assert_near(share_beside(1, 0), 0.997, 0.001);
}

static void jobs_have_the_weight_of_slurms_own_cgroup(void **state)
{
    scratch_write(V2 "cgroup.controllers", "cpu");
    scratch_write("proc/self/cgroup", "0::/system.slice/slurmd.service\n");
    scratch_write("proc/1/cgroup", "0::/system.slice/backup.service\n");
    scratch_write(V2 "system.slice/cpu.weight", "100\n");
    scratch_write(V2 "system.slice/slurmd.service/cpu.weight", "100\n");
    scratch_write(V2 "system.slice/backup.service/cpu.weight", "100\n");
    scratch_write(V2 "system.slice/slurmstepd.scope/cpu.weight", "900\n");
    assert_near(share_beside(1, 0), 0.9, 1e-9);
}

static void v1_has_shares_and_quotas(void **state)
{
    scratch_write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/a\n0::/other\n");
    scratch_write("proc/1/cgroup", "3:cpuset:/a\n2:cpu,cpuacct:/b\n");
    scratch_write(V1 "a/cpu.shares", "1024\n");
    scratch_write(V1 "b/cpu.shares", "4096\n");
    scratch_write(V1 "b/cpu.cfs_quota_us", "-1\n");
    scratch_write(V1 "b/cpu.cfs_period_us", "100000\n");
    assert_near(share_beside(1, 0), 0.2, 1e-9);
    scratch_write(V1 "b/cpu.cfs_quota_us", "60000\n");
    share_beside(1, 0);
    assert_near(contention_solve(&model).occupied, 0.6, 1e-9);
}

static void a_session_counts_once_but_not_in_a_container(void **state)
{
    scratch_write(V2 "cgroup.controllers", "cpu");
    scratch_write("proc/sys/kernel/sched_autogroup_enabled", "1\n");
    scratch_write("proc/1/autogroup", "/autogroup-7 nice 0\n");
    scratch_write("proc/2/autogroup", "/autogroup-7 nice 0\n");
    scratch_write("proc/3/autogroup", "/autogroup-8 nice 19\n");
    assert_near(share_beside(2, 19), 0.5, 1e-9);
    assert_near(share_beside(3, 0), 0.496, 0.001);
    scratch_write(V2 "cgroup.type", "domain\n");
    assert_near(share_beside(3, 0), 0.25, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_threads_count_one_each),
        cmocka_unit_test(a_thread_counts_by_its_weight),
        cmocka_unit_test(pinned_threads_take_only_their_own_cores),
        cmocka_unit_test(two_niced_loops_on_one_cpu_of_two_occupy_it_in_the_background),
        cmocka_unit_test(a_thread_takes_a_whole_core_and_its_sibling_no_second_one),
        cmocka_unit_test(between_groups_only_the_groups_weights_count),
        cmocka_unit_test(threads_take_no_more_than_their_groups_quota),
        cmocka_unit_test(a_quota_is_shared_by_weight_only_on_one_cpu),
        cmocka_unit_test(more_classes_and_groups_than_fit_are_still_counted),
        scratch_test(v2_groups_count_as_far_as_the_controller_reaches),
        scratch_test(jobs_have_the_weight_of_slurms_own_cgroup),
        scratch_test(v1_has_shares_and_quotas),
        scratch_test(a_session_counts_once_but_not_in_a_container),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
