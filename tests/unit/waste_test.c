// SPDX-License-Identifier: MIT
// The verdicts on nodes, CPUs, GPUs and memory that a run held and did not use.
#include "made_run.h"

static void nodes_that_did_nothing_are_left_out(void **state)
{
    run_plain(MADE(NODE(1, 20), NODE(1, 0.01), NODE(1, 0.01)));
    assert_string_equal(judged(), "unused_nodes: -N1");
    assert_near(verdict.predicted_s, 20, 0);
    asked.tasks = 3;
    assert_string_equal(judged(), "unused_nodes: -N1 -n1");
    asked.nodes = 4;
    assert_string_equal(judged(), "uneven_work");
    // With one task, the task that works would be gone.
    run_plain(MADE(NODE(1, 0.01), NODE(1, 20)));
    assert_string_equal(judged(), "uneven_work");
}

static void cores_count_only_if_the_job_asked_for_them(void **state)
{
    run_plain(MADE(NODE(1, 20)));
    used[0].cpus = 8;
    assert_string_equal(judged(), "healthy");
    asked.cpus_per_task = 8;
    assert_string_equal(judged(), "unused_cores: -c1 --mem=384M");
    keep_busy(0, 3, 20);
    assert_string_equal(judged(), "unused_cores: -c3");
    keep_busy(0, 6, 20);
    assert_string_equal(judged(), "healthy");
    // One task of eight is a step's choice, but a script's mistake.
    keep_busy(0, 1, 20);
    used[0].max_rss_bytes = MIB;
    asked = (wire_job_t){.nodes = 1, .tasks = 8};
    assert_string_equal(judged(), "healthy");
    report.launcher = REPORT_BY_SCRIPT;
    assert_string_equal(judged(), "unused_cores: -n1");
    nodes[0].has_other_work = true;
    assert_string_equal(judged(), "healthy");
}

static void more_threads_than_cores_are_named(void **state)
{
    run_plain(MADE(NODE(0.5, 20)));
    keep_busy(0, 4, 40);
    assert_string_equal(judged(), "too_many_threads: -c4");
    keep_busy(0, 4, 1);
    assert_string_equal(judged(), "healthy");
    used[0].cpus = 8;
    nodes[0].tasks = asked.tasks = 4;
    keep_busy(0, 32, 40);
    assert_string_equal(judged(), "too_many_threads: --export=ALL,OMP_NUM_THREADS=2");
}

static void unused_gpus_are_given_up_by_the_option_that_asked(void **state)
{
    run_plain(MADE(NODE(1, 20), NODE(1, 20)));
    used[0].gpus = used[1].gpus = 4;
    assert_string_equal(judged(), "healthy");
    used[0].gpus_used = used[1].gpus_used = 1;
    asked.gpu_options = 1U << WIRE_GPUS_PER_NODE;
    assert_string_equal(judged(), "unused_gpus: --gres=gpu:1");
    asked.gpu_options = 1U << WIRE_GPUS_PER_JOB;
    assert_string_equal(judged(), "unused_gpus: --gpus=2");
    asked.gpu_options = 1U << WIRE_GPUS_PER_TASK;
    assert_string_equal(judged(), "unused_gpus: --gpus-per-task=1");
    used[0].gpus_used = 4;
    assert_string_equal(judged(), "unused_gpus");
    used[1].gpus_used = 4;
    assert_string_equal(judged(), "healthy");
    used[0].gpus_used = used[1].gpus_used = 0;
    assert_string_equal(judged(), "unused_gpus");
    assert_contains(verdict.finding, "used 0 of its 8 GPUs");
}

static void far_too_much_memory_is_cut_to_the_fullest_nodes_peak(void **state)
{
    run_plain(MADE(NODE(1, 20), NODE(1, 20)));
    used[0].memory_bytes = used[1].memory_bytes = 65536.0 * MIB;
    used[1].max_rss_bytes = 3000.0 * MIB;
    assert_string_equal(judged(), "unused_memory: --mem=5G");
    assert_contains(verdict.remedy, "if the run was complete");
    used[1].max_rss_bytes = 20000.0 * MIB;
    assert_string_equal(judged(), "healthy");
    used[1].max_rss_bytes = NAN;
    assert_string_equal(judged(), "healthy");
}

static void helper_threads_that_wait_for_a_quota_are_no_crowd(void **state)
{
    run_mpi(MADE(NODE(0.1, 2), NODE(1, 2), NODE(1, 2)), 0, 0);
    used[0].threads = 2;
    used[0].cpu_s = 0.1 * report.elapsed_s;
    used[0].cpu_wait_s = 1.4 * report.elapsed_s;
    assert_string_equal(judged(), "slow_node: --dwm=even -N2");
}

static void a_script_does_not_get_more_cpus_for_each_of_many_tasks(void **state)
{
    run_plain(MADE(NODE(1, 20)));
    report.launcher = REPORT_BY_SCRIPT;
    used[0].cpus = asked.tasks_per_node = 4;
    keep_busy(0, 16, 20);
    assert_string_equal(judged(), "too_many_threads: --export=ALL,OMP_NUM_THREADS=4");
}

// Slurm refuses -c beside --cpus-per-gpu, and takes those CPUs away with the GPUs.
static void cpus_that_came_with_gpus_are_asked_for_in_that_way(void **state)
{
    run_plain(MADE(NODE(1, 20)));
    asked.gpu_options = 1U << WIRE_GPUS_PER_NODE | 1U << WIRE_CPUS_PER_GPU;
    used[0].gpus = used[0].gpus_used = 2;
    used[0].cpus = 4;
    keep_busy(0, 11, 20);
    assert_string_equal(judged(), "too_many_threads: --cpus-per-gpu=6");
    keep_busy(0, 4, 20);
    used[0].gpus_used = 1;
    assert_string_equal(judged(), "unused_gpus: --gres=gpu:1 --cpus-per-gpu=4");
}

static void a_node_that_holds_data_or_an_unseen_gpu_is_not_unused(void **state)
{
    run_plain(MADE(NODE(1, 20), NODE(1, 20)));
    keep_busy(1, 1, 0.5);
    assert_string_equal(judged(), "unused_nodes: -N1");
    used[1].gpus = 1;
    assert_string_equal(judged(), "healthy");
    used[1].gpus = 0;
    used[1].max_rss_bytes = used[1].memory_bytes = 30000.0 * MIB;
    assert_string_equal(judged(), "healthy");
}

// Slurm counts files in tmpfs and in the page cache as the job's memory.
static void memory_is_left_for_files(void **state)
{
    run_plain(MADE(NODE(1, 20), NODE(1, 20)));
    used[0].memory_bytes = used[1].memory_bytes = 65536.0 * MIB;
    used[1].read_bytes = 0;
    used[1].written_bytes = 3000.0 * MIB;
    assert_string_equal(judged(), "unused_memory: --mem=5G");
    used[1].read_bytes = 40000.0 * MIB;
    assert_string_equal(judged(), "healthy");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_that_did_nothing_are_left_out),
        cmocka_unit_test(cores_count_only_if_the_job_asked_for_them),
        cmocka_unit_test(more_threads_than_cores_are_named),
        cmocka_unit_test(unused_gpus_are_given_up_by_the_option_that_asked),
        cmocka_unit_test(far_too_much_memory_is_cut_to_the_fullest_nodes_peak),
        cmocka_unit_test(helper_threads_that_wait_for_a_quota_are_no_crowd),
        cmocka_unit_test(a_script_does_not_get_more_cpus_for_each_of_many_tasks),
        cmocka_unit_test(cpus_that_came_with_gpus_are_asked_for_in_that_way),
        cmocka_unit_test(a_node_that_holds_data_or_an_unseen_gpu_is_not_unused),
        cmocka_unit_test(memory_is_left_for_files),
    };
    int failures = cmocka_run_group_tests_name("slow hardware", tests, NULL, NULL);
    return failures + cmocka_run_group_tests_name("CPU quotas", tests, use_quotas, NULL);
}
