// SPDX-License-Identifier: GPL-2.0-or-later
// The cgroups here are plain folders, which shows both versions' layouts; shared.bats has the kernel's.
#include "scratch.h"
#include "share/groups.h"
#include "share/judge.h"

#define V2 "sys/fs/cgroup/"
#define V2_STEP V2 "system.slice/slurmstepd.scope/job_7/step_0/"
#define V1_STEP "sys/fs/cgroup/cpu/slurm_n1/uid_5/job_7/step_batch/"

static void look_for(judge_t *judge, double seconds, double load, double cpus)
{
    for (int looks = seconds * 4; looks > 0; looks--)
        judge_look(judge, load, load, cpus, 0.5, 0.25);
}

static void a_spike_throttles_at_once_but_only_lasting_work_is_busy(void **state)
{
    judge_t judge = {0};
    look_for(&judge, 0.25, 1, 1);
    assert_near(judge.jobs_share, WIRE_JOBS_FLOOR, 0);
    assert_int_equal(judge.owner, WIRE_OWNER_AWAY);
    look_for(&judge, 0.25, 1, 1);
    assert_int_equal(judge.owner, WIRE_OWNER_BUSY);
    look_for(&judge, 0.75, 0, 1);
    assert_int_equal(judge.owner, WIRE_OWNER_BUSY);
    assert_near(judge.jobs_share, 1, 0);
    look_for(&judge, 0.25, 0, 1);
    assert_int_equal(judge.owner, WIRE_OWNER_AWAY);
}

static void jobs_keep_the_cpus_that_the_owner_leaves(void **state)
{
    judge_t judge = {0};
    look_for(&judge, 10, 4, 16);
    assert_int_equal(judge.owner, WIRE_OWNER_AWAY);
    assert_near(judge.jobs_share, 0.75, 1e-9);
    look_for(&judge, 10, NAN, 16);
    assert_near(judge.jobs_share, 1, 0);
}

static void niced_work_on_half_the_cpus_neither_makes_nor_keeps_an_owner_busy(void **state)
{
    judge_t judge = {0};
    look_for(&judge, 1, 2, 2);
    look_for(&judge, 10, 1, 2);
    assert_int_equal(judge.owner, WIRE_OWNER_BUSY);
    for (int looks = 0; looks < 40; looks++) {
        judge_look(&judge, 1, 0.03, 2, 0.5, 0.25);
        assert_int_equal(judge.owner, looks < 3 ? WIRE_OWNER_BUSY : WIRE_OWNER_AWAY);
    }
    assert_near(judge.jobs_share, 0.5, 1e-9);
}

static void memory_is_short_until_twice_as_much_is_free(void **state)
{
    judge_t judge = {0};
    const double free[] = {0.07, 0.04, 0.07, 0.11, NAN};
    for (int i = 0; i < 5; i++) {
        judge_look(&judge, 0, 0, 1, free[i], 1);
        assert_int_equal(judge.owner, i == 1 || i == 2 ? WIRE_OWNER_LACKS_MEMORY : WIRE_OWNER_AWAY);
    }
}

static void v2_throttles_a_steps_tasks_and_not_its_slurmstepd(void **state)
{
    scratch_write(V2 "cgroup.controllers", "cpu");
    scratch_write(V2_STEP "slurm/cpu.max", "max 100000");
    scratch_write(V2_STEP "user/cpu.max", "max 100000");
    scratch_write(V2 "system.slice/n1_slurmstepd.scope/sABC/step_extern/user/cpu.max", "max 100000");
    assert_true(groups_throttle(".", 3, false, &(groups_usage_t){0}, 1));
    assert_string_equal(scratch_read(V2_STEP "user/cpu.max"), "150000 100003");
    assert_string_equal(scratch_read(V2_STEP "slurm/cpu.max"), "max 100000");
    groups_lift(".");
    assert_string_equal(scratch_read(V2_STEP "user/cpu.max"), "max 100000");
}

static void steps_that_sleep_take_no_part_of_the_quota(void **state)
{
    groups_usage_t usage = {0};
    scratch_write(V2 "cgroup.controllers", "cpu");
    scratch_write(V2_STEP "../step_batch/user/cpu.max", "max 100000");
    scratch_write(V2_STEP "../step_batch/user/cpu.stat", "usage_usec 5000\n");
    scratch_write(V2_STEP "user/cpu.max", "max 100000");
    scratch_write(V2_STEP "user/cpu.stat", "usage_usec 0\n");
    assert_true(groups_throttle(".", 3, false, &usage, 1));
    scratch_write(V2_STEP "user/cpu.stat", "usage_usec 1500000\n");
    assert_true(groups_throttle(".", 3, false, &usage, 2));
    assert_string_equal(scratch_read(V2_STEP "user/cpu.max"), "300000 100003");
}

static void lifting_leaves_a_sites_own_quota(void **state)
{
    scratch_write(V1_STEP "cpu.cfs_period_us", "100000");
    scratch_write(V1_STEP "cpu.cfs_quota_us", "50000");
    groups_lift(".");
    assert_string_equal(scratch_read(V1_STEP "cpu.cfs_quota_us"), "50000");
}

static void a_group_without_the_controller_is_a_failure(void **state)
{
    scratch_write(V2 "cgroup.controllers", "cpu");
    scratch_write(V2_STEP "user/cgroup.procs", "");
    assert_false(groups_throttle(".", 1, false, &(groups_usage_t){0}, 1));
}

static void a_task_is_moved_only_if_slurm_has_no_cpu_group_for_it(void **state)
{
    scratch_write("sys/fs/cgroup/cpu/dwm-jobs/cgroup.procs", "");
    scratch_write("sys/fs/cgroup/cpu/dwm-jobs/cpu.shares", "1024");
    scratch_write("proc/1/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/slurm/uid_5/job_7/step_0/task_0\n");
    scratch_write("proc/2/cgroup", "3:cpuset:/slurm/uid_5/job_7/step_0\n2:cpu,cpuacct:/system.slice\n0::/\n");
    assert_true(groups_admit(".", 1));
    assert_string_equal(scratch_read("sys/fs/cgroup/cpu/dwm-jobs/cgroup.procs"), "");
    assert_true(groups_admit(".", 2));
    assert_string_equal(scratch_read("sys/fs/cgroup/cpu/dwm-jobs/cgroup.procs"), "2");
    assert_string_equal(scratch_read("sys/fs/cgroup/cpu/dwm-jobs/cpu.shares"), "3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spike_throttles_at_once_but_only_lasting_work_is_busy),
        cmocka_unit_test(jobs_keep_the_cpus_that_the_owner_leaves),
        cmocka_unit_test(niced_work_on_half_the_cpus_neither_makes_nor_keeps_an_owner_busy),
        cmocka_unit_test(memory_is_short_until_twice_as_much_is_free),
        scratch_test(v2_throttles_a_steps_tasks_and_not_its_slurmstepd),
        scratch_test(steps_that_sleep_take_no_part_of_the_quota),
        scratch_test(lifting_leaves_a_sites_own_quota),
        scratch_test(a_group_without_the_controller_is_a_failure),
        scratch_test(a_task_is_moved_only_if_slurm_has_no_cpu_group_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
