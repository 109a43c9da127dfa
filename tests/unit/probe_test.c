// SPDX-License-Identifier: GPL-2.0-or-later
#include "scratch.h"

#include <errno.h>

#include "probe/child.h"
#include "probe/process.h"
#include "probe/quota.h"

static void the_least_quota_of_any_ancestor_counts_on_cgroup_v2(void **state)
{
    assert_true(isinf(probe_cpu_quota(".")));
    scratch_write("proc/self/cgroup", "0::/a/b:c\n");
    scratch_write("sys/fs/cgroup/a/b:c/cpu.max", "max 100000\n");
    assert_true(isinf(probe_cpu_quota(".")));
    scratch_write("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
    assert_near(probe_cpu_quota("."), 2.5, 0);
    scratch_write("sys/fs/cgroup/cpu.max", "2000 20000\n");
    assert_near(probe_cpu_quota("."), 0.1, 0);
}

static void only_the_cpu_controller_counts_on_cgroup_v1(void **state)
{
    scratch_write("proc/self/cgroup", "junk\n3:cpuset:/set\n2:cpuacct,cpu:/a\n");
    scratch_write("sys/fs/cgroup/cpu/set/cpu.cfs_quota_us", "1000\n");
    scratch_write("sys/fs/cgroup/cpu/set/cpu.cfs_period_us", "100000\n");
    scratch_write("sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "-1\n");
    scratch_write("sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "100000\n");
    assert_true(isinf(probe_cpu_quota(".")));
    scratch_write("sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "40000\n");
    assert_near(probe_cpu_quota("."), 0.4, 0);
}

static void the_least_memory_limit_counts_on_either_version(void **state)
{
    scratch_write("proc/self/cgroup", "0::/a/b\n");
    scratch_write("sys/fs/cgroup/a/b/memory.max", "max\n");
    assert_true(isinf(probe_memory_limit_bytes(".")));
    scratch_write("sys/fs/cgroup/a/memory.max", "8192\n");
    assert_near(probe_memory_limit_bytes("."), 8192, 0);
    scratch_write("proc/self/cgroup", "4:memory:/slurm/system\n");
    scratch_write("sys/fs/cgroup/memory/slurm/system/memory.limit_in_bytes", "4096\n");
    assert_near(probe_memory_limit_bytes("."), 4096, 0);
}

static void free_memory_is_the_least_that_the_machine_or_a_cgroup_has_left(void **state)
{
    scratch_write("proc/meminfo", "MemTotal: 900 kB\nMemFree: 1 kB\nMemAvailable:   500 kB\n");
    scratch_write("proc/self/cgroup", "0::/box\n");
    assert_near(probe_free_memory_bytes("."), 512000, 0);
    scratch_write("sys/fs/cgroup/box/memory.max", "9000\n");
    scratch_write("sys/fs/cgroup/box/memory.current", "8000\n");
    scratch_write("sys/fs/cgroup/box/memory.stat", "active_file 7\ninactive_file 300\n");
    assert_near(probe_free_memory_bytes("."), 1300, 0);
}

static void a_short_run_without_room_for_its_buffers_leaves_them_out(void **state)
{
    // No machine could give such a buffer.
    probe_layout_t layout = {.cores = (probe_core_t[2]){{0}}, .core_count = 2, .buffer_bytes = SIZE_MAX / 4};
    probe_plan_t plan = {.is_short = true, .quota = 0.5, .free_bytes = 1e9};
    probe_result_t result;
    assert_int_equal(probe_bench(&layout, &plan, &result), 0);
    assert_true(result.speed[WIRE_PROFILE_INT] > 0);
    assert_near(result.speed[WIRE_PROFILE_MEMORY], result.speed[WIRE_PROFILE_MIXED], 0);
    plan.free_bytes = INFINITY;
    assert_int_equal(probe_bench(&layout, &plan, &result), ENOMEM);
}

static void the_jobs_cpus_are_those_of_slurms_cpuset(void **state)
{
    assert_int_equal(probe_jobs_cpus("."), 0);
    scratch_write("sys/fs/cgroup/cpuset/slurm_n1/cpuset.effective_cpus", "0-3,8\n");
    assert_int_equal(probe_jobs_cpus("."), 5);
    scratch_write("sys/fs/cgroup/system.slice/slurmstepd.scope/cpuset.cpus.effective", "0-127\n");
    assert_int_equal(probe_jobs_cpus("."), 128);
    scratch_write("sys/fs/cgroup/system.slice/slurmstepd.scope/cpuset.cpus.effective", "\n");
    assert_int_equal(probe_jobs_cpus("."), 0);
}

// The cores last until the next call.
static probe_layout_t lay_out(const char *machine, double quota)
{
    static probe_layout_t layout;
    hwloc_topology_t topology;
    probe_layout_free(&layout);
    assert_int_equal(hwloc_topology_init(&topology), 0);
    assert_int_equal(hwloc_topology_set_synthetic(topology, machine), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    assert_true(probe_layout_of(topology, quota, &layout));
    hwloc_topology_destroy(topology);
    return layout;
}

static const char SERVER[] = "pack:2 [numa(memory=68719476736)] l3:1(size=33554432) core:4 pu:2";

static void each_core_gets_one_thread_and_together_they_overflow_the_caches(void **state)
{
    probe_layout_t layout = lay_out(SERVER, INFINITY);
    assert_true(layout.pinned && layout.core_count == 8 && layout.cpus == 16);
    assert_int_equal(layout.cores[7].cpu, 14);
    assert_int_equal(layout.buffer_bytes, 24 << 20);
    assert_contains(layout.fingerprint, "8 cores, 16 threads");
}

static void a_quota_limits_the_threads_and_unpins_them(void **state)
{
    probe_layout_t layout = lay_out(SERVER, 0.1);
    assert_true(!layout.pinned && layout.core_count == 1 && layout.cpus == 1);
    assert_contains(layout.fingerprint, "quota 0.1");
    assert_int_equal(lay_out(SERVER, 2.5).core_count, 3);
}

static void a_machine_that_shows_no_cores_or_caches_is_laid_out_by_threads(void **state)
{
    probe_layout_t layout = lay_out("pu:3", INFINITY);
    assert_int_equal(layout.core_count, 3);
    assert_int_equal(layout.buffer_bytes, 8 << 20);
}

// Two cores with SMT, numbered as Linux does, and four small ones.
static void a_hybrid_processors_cores_are_told_apart(void **state)
{
    hwloc_topology_t topology;
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    assert_int_equal(hwloc_topology_init(&topology), 0);
    assert_int_equal(hwloc_topology_set_synthetic(topology, "core:6 pu:2(indexes=0,6,1,7,2,8,3,9,4,10,5,11)"),
                     0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    hwloc_bitmap_list_sscanf(set, "0-7");
    assert_int_equal(hwloc_topology_restrict(topology, set, 0), 0);
    const char *kinds[] = {"2-5", "0-1,6-7"};
    for (int kind = 0; kind < 2; kind++) {
        hwloc_bitmap_list_sscanf(set, kinds[kind]);
        assert_int_equal(hwloc_cpukinds_register(topology, set, kind, 0, NULL, 0), 0);
    }
    probe_layout_t layout;
    assert_true(probe_layout_of(topology, INFINITY, &layout));
    assert_contains(layout.fingerprint, "6 cores, 8 threads, 2 kinds");
    for (unsigned i = 0; i < 6; i++)
        assert_true(layout.cores[i].cpu == i && layout.cores[i].kind == (i < 2));
    assert_near(probe_score_of_cores(&layout, (double[]){2, 2, 0.5, 0.5, 0.5, 0.5}), 1, 1e-9);
    probe_layout_free(&layout);
    hwloc_bitmap_free(set);
    hwloc_topology_destroy(topology);
}

static void the_fingerprint_changes_with_smt_numa_cache_and_memory(void **state)
{
    const char *others[] = {
        "pack:2 [numa(memory=68719476736)] l3:1(size=33554432) core:4 pu:1",
        "[numa(memory=137438953472)] pack:2 l3:1(size=33554432) core:4 pu:2",
        "pack:2 [numa(memory=68719476736)] l3:1(size=16777216) core:4 pu:2",
        "pack:2 [numa(memory=34359738368)] l3:1(size=33554432) core:4 pu:2",
    };
    probe_layout_t server = lay_out(SERVER, INFINITY);
    assert_contains(server.fingerprint, "2 NUMA; 64 MiB cache, 128 GiB");
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        probe_layout_t other = lay_out(others[i], INFINITY);
        assert_string_not_equal(other.fingerprint, server.fingerprint);
    }
}

static void the_buffers_spare_a_small_memory(void **state)
{
    const char *machine = "[numa(memory=1073741824)] l3:1(size=268435456) core:4 pu:1";
    assert_int_equal(lay_out(machine, INFINITY).buffer_bytes, 32 << 20);
}

static void a_disturbed_core_counts_for_nothing_and_a_slow_kind_in_full(void **state)
{
    probe_core_t cores[] = {{0, 2}, {1, 2}, {2, 2}, {3, 0}};
    probe_layout_t layout = {.cores = cores, .core_count = 4};
    assert_near(probe_score_of_cores(&layout, (double[]){2, 0.1, 2, 1}), 1.75, 1e-9);
}

static void a_process_name_may_hold_anything(void **state)
{
    probe_stat_t stat;
    assert_true(probe_stat_parse("9 (a) S (\n) R 7 0 0 0 0 2097152 0 0 0 0 0 0 0 0 0 0 0 0 123 0", &stat));
    assert_string_equal(stat.name, "a) S (\n");
    assert_true(stat.state == 'R' && stat.parent == 7 && stat.in_kernel && stat.start_ticks == 123);
    const char *lines[] = {"", "9 (a", "9 (a)", "9 (a) ", ") (", "9 (a) R 7 0"};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        assert_false(probe_stat_parse(lines[i], &stat));
}

static void a_living_process_is_described_and_a_missing_one_is_not(void **state)
{
    probe_stat_t stat;
    assert_true(probe_stat_read(getpid(), &stat));
    assert_int_equal(stat.parent, getppid());
    assert_true(probe_process_cpu_s(getpid()) > 0);
    probe_threads_t threads = probe_process_threads(getpid(), true);
    assert_true(probe_threads_find(&threads, getpid())->is_runnable);
    assert_null(probe_threads_find(&threads, getppid()));
    free(threads.items);
    pid_t beyond_pid_max = 1 << 23;
    assert_false(probe_stat_read(beyond_pid_max, &stat));
    assert_true(probe_process_cpu_s(beyond_pid_max) < 0);
    assert_false(probe_process_is_in_job(beyond_pid_max));
}

static void only_slurms_job_cgroups_name_a_job(void **state)
{
    assert_true(probe_cgroups_name_a_job("3:cpu:/\n2:freezer:/slurm_n1/uid_1/job_7/step_0\n"));
    assert_true(probe_cgroups_name_a_job("0::/system.slice/slurmstepd.scope/s5K1/step_0/user\n"));
    assert_true(probe_cgroups_name_a_job("4:cpu,cpuacct:/slurm/uid_1/job_7/step_extern/task_0\n0::/\n"));
    assert_true(
        probe_cgroups_name_a_job("0::/system.slice/n1_slurmstepd.scope/job_7/step_batch/user/task_0\n"));
    assert_false(probe_cgroups_name_a_job("0::/system.slice/slurmstepd.scope/system\n"));
    assert_false(probe_cgroups_name_a_job("1:cpu:/system.slice/slurmd.service\n0::/ci/job_7\n"));
    assert_false(probe_cgroups_name_a_job(""));
}

static void scores_that_are_left_out_come_from_the_others(void **state)
{
    double speed[WIRE_PROFILE_COUNT];
    assert_true(probe_parse_scores(" 1.5\r\n", speed));
    assert_near(speed[WIRE_PROFILE_MEMORY], 1.5, 0);
    assert_true(probe_parse_scores("INT=4 float=1\nmemory=1", speed));
    assert_near(speed[WIRE_PROFILE_MIXED], 2, 1e-9);
    assert_true(probe_parse_scores("int=8 float=1", speed));
    assert_near(speed[WIRE_PROFILE_MIXED], 4, 1e-9);
    assert_near(speed[WIRE_PROFILE_MEMORY], 4, 1e-9);
    const char *texts[] = {"", "0", "nan", "1,5", "1 2", "int= 1", "disk=1", "1e9", "done"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_false(probe_parse_scores(texts[i], speed));
}

// Returns the mixed score, or NAN.
static double run_program(const char *folder, const char *script)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/bench", folder);
    scratch_write("bench", script);
    assert_int_equal(chmod(path, 0755), 0);
    probe_child_t child;
    assert_true(probe_child_start_program(&child, path));
    while (probe_child_read(&child))
        continue;
    double speed[WIRE_PROFILE_COUNT];
    return probe_child_finish_program(&child, speed) ? speed[WIRE_PROFILE_MIXED] : NAN;
}

static void a_sites_program_runs_without_root_and_must_succeed(void **state)
{
    assert_near(run_program(*state, "#!/bin/sh\n[ $(id -u) != 0 ] && echo 1.5\n"), 1.5, 0);
    assert_true(isnan(run_program(*state, "#!/bin/sh\necho 1.5; exit 1\n")));
    assert_true(isnan(run_program(*state, "#!/bin/sh\nexec yes 1\n")));
    assert_true(isnan(run_program(*state, "#!/nonexistent\n")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_least_quota_of_any_ancestor_counts_on_cgroup_v2),
        scratch_test(only_the_cpu_controller_counts_on_cgroup_v1),
        scratch_test(the_least_memory_limit_counts_on_either_version),
        scratch_test(free_memory_is_the_least_that_the_machine_or_a_cgroup_has_left),
        cmocka_unit_test(a_short_run_without_room_for_its_buffers_leaves_them_out),
        scratch_test(the_jobs_cpus_are_those_of_slurms_cpuset),
        cmocka_unit_test(each_core_gets_one_thread_and_together_they_overflow_the_caches),
        cmocka_unit_test(a_quota_limits_the_threads_and_unpins_them),
        cmocka_unit_test(a_machine_that_shows_no_cores_or_caches_is_laid_out_by_threads),
        cmocka_unit_test(a_hybrid_processors_cores_are_told_apart),
        cmocka_unit_test(the_fingerprint_changes_with_smt_numa_cache_and_memory),
        cmocka_unit_test(the_buffers_spare_a_small_memory),
        cmocka_unit_test(a_disturbed_core_counts_for_nothing_and_a_slow_kind_in_full),
        cmocka_unit_test(a_process_name_may_hold_anything),
        cmocka_unit_test(a_living_process_is_described_and_a_missing_one_is_not),
        cmocka_unit_test(only_slurms_job_cgroups_name_a_job),
        cmocka_unit_test(scores_that_are_left_out_come_from_the_others),
        scratch_test(a_sites_program_runs_without_root_and_must_succeed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
