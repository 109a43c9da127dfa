// SPDX-License-Identifier: GPL-2.0-or-later
// Which processes count, and their CPU time.
#include "meter_rig.h"

static void blink(void)
{
    compute(0.002);
    confess();
}

static void glance(void)
{
    compute(0.02);
    confess();
}

static void loop_of_short_processes(void)
{
    use_one_cpu();
    for (int i = 0; i < 40; i++)
        run_several(4, i % 8 ? blink : glance);
}

static void processes_that_no_sample_sees_are_counted_once(void **state)
{
    wire_resources_t used = finish(start(loop_of_short_processes));
    assert_near(used.cpu_s, cpu_of(&reaped), 0.025);
    double waited_s = shared->waited_ns * 1e-9;
    assert_near(log2(used.cpu_wait_s / waited_s), 0, 1);
    assert_near(used.cpus, 3, 0);
    assert_near(used.memory_bytes, 5000, 0);
    assert_near(used.gpus + used.ranks, 0, 0);
    assert_true(isnan(used.gpu_use) && isnan(used.mpi_wait) && isnan(used.mean_load));
}

static void one_short_process_at_a_time(void)
{
    use_one_cpu();
    for (int i = 0; i < 400; i++)
        run_several(1, blink);
}

static void a_serial_loop_is_not_taken_for_many_threads(void **state)
{
    wire_resources_t used = finish(start(one_short_process_at_a_time));
    assert_near(used.threads, 1, 1);
}

static void brief_peak(void)
{
    fill(48 * MIB, MAP_PRIVATE);
}

static void a_step_that_is_over_before_the_first_sample_has_its_figures(void **state)
{
    pid_t task = start(brief_peak);
    waitpid(task, NULL, 0);
    wire_resources_t used = finish(task);
    assert_near(used.cpu_s, cpu_of(&reaped), 1e-5);
    assert_near(used.max_rss_bytes, 1024.0 * reaped.ru_maxrss, 0);
    assert_true(used.max_rss_bytes > 48 * MIB);
}

static void *spin(void *unused)
{
    while (!shared->stage)
        continue;
    confess();
    return NULL;
}

static void six_threads_on_one_cpu(void)
{
    pthread_t threads[6];
    use_one_cpu();
    for (int i = 0; i < 6; i++)
        pthread_create(&threads[i], NULL, spin, NULL);
    poll(NULL, 0, 2500);
    shared->stage = 1;
    for (int i = 0; i < 6; i++)
        pthread_join(threads[i], NULL);
}

static void threads_that_share_a_cpu_wait_for_it(void **state)
{
    wire_resources_t used = finish(start(six_threads_on_one_cpu));
    assert_near(used.cpu_wait_s / (shared->waited_ns * 1e-9), 1, 0.15);
    assert_near(used.threads, 6, 1);
}

static void work_and_stay(void)
{
    compute(0.2);
    shared->ready++;
    sleep_until(1);
}

static void become_daemon_of(pid_t task)
{
    char variable[32], script[PATH_MAX];
    snprintf(variable, sizeof variable, "SLURM_TASK_PID=%d", task);
    snprintf(script, sizeof script,
             "i=0; while [ $((i += 1)) -lt 99999 ]; do :; done; echo $$ >%d; read -r _", task);
    if (fork() == 0 && daemon(1, 1) == 0)
        execle("/bin/sh", "sh", "-c", script, NULL, (char *[]){variable, NULL});
    wait(NULL);
}

static void leave_two_daemons(void)
{
    int input[2];
    if (pipe2(input, O_CLOEXEC) < 0 || dup2(input[0], STDIN_FILENO) < 0)
        return;
    become_daemon_of(getpid());
    become_daemon_of(1);
    shared->ready++;
    sleep_until(1);
}

static double cpu_of_daemon(pid_t task)
{
    char text[80];
    while (!probe_read(text, sizeof text, "%d", task))
        poll(NULL, 0, 5);
    probe_read(text, sizeof text, "/proc/%ld/schedstat", strtol(text, NULL, 10));
    return strtod(text, NULL) * 1e-9;
}

static void a_daemon_counts_only_if_it_is_the_steps(void **state)
{
    pid_t task = start(leave_two_daemons);
    double own_s = cpu_of_daemon(task), other_s = cpu_of_daemon(1);
    sample_until_ready(1);
    shared->stage = 1;
    double cpu_s = finish(task).cpu_s;
    assert_near(cpu_s, own_s + cpu_of(&reaped), other_s / 3);
}

static void ignore_children(void)
{
    signal(SIGCHLD, SIG_IGN);
    run_several(1, work_and_stay);
    shared->ready++;
    sleep_until(2);
    signal(SIGCHLD, SIG_DFL);
    run_several(10, glance);
}

static void a_child_that_nobody_waits_for_hides_no_later_one(void **state)
{
    pid_t task = start(ignore_children);
    sample_until_ready(1);
    shared->stage = 1;
    sample_until_ready(2);
    meter_sample(meter);
    shared->stage = 2;
    double cpu_s = finish(task).cpu_s;
    assert_near(cpu_s, 0.2 + cpu_of(&reaped), 0.05);
}

static void srun(void)
{
    prctl(PR_SET_NAME, "srun");
    fill(32 * MIB, MAP_PRIVATE);
    run_several(1, work_and_stay);
}

static void script_with_srun(void)
{
    compute(0.1);
    run_several(1, srun);
}

static void srun_and_what_is_below_it_do_not_count(void **state)
{
    pid_t task = start(script_with_srun);
    sample_until_ready(1);
    shared->stage = 1;
    assert_near(finish(task).cpu_s, 0.1, 0.04);
}

static void rank(void)
{
    work_and_stay();
    compute(0.1);
}

static void mpirun(void)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    scratch_write("mpirun", pid);
    run_several(2, rank);
}

static void script_with_mpirun(void)
{
    compute(0.1);
    run_several(1, mpirun);
    shared->ready++;
    sleep_until(2);
    compute(0.2);
}

static void a_span_below_a_process_has_its_whole_life_and_the_rest_has_none(void **state)
{
    char top[16];
    pid_t task = start(script_with_mpirun);
    sample_until_ready(2);
    probe_read(top, sizeof top, "mpirun");
    assert_null(meter_begin_below(meter, getppid()));
    meter_span_t *below = meter_begin_below(meter, strtol(top, NULL, 10));
    assert_false(meter_is_over(below));
    for (shared->stage = 1; shared->ready < 3;)
        poll(NULL, 0, 5);
    meter_sample(meter);
    assert_true(meter_is_over(below));
    meter_span_t *later = meter_begin(meter);
    shared->stage = 2;
    assert_near(finish(task).cpu_s, 0.9, 0.05);
    assert_near(meter_read(below).resources.cpu_s, 0.6, 0.05);
    assert_near(meter_read(later).resources.cpu_s, 0.2, 0.05);
    meter_end(below);
    assert_near(meter_read(meter_rest(meter)).resources.cpu_s, 0.3, 0.05);
}

static void idle(void)
{
    shared->ready++;
    pause();
}

static void many_processes(void)
{
    setpgid(0, 0);
    run_several(400, idle);
}

static void processes_in_two_waves(void)
{
    setpgid(0, 0);
    for (int i = 0; i < 400; i++)
        start(idle);
    sleep_until(1);
    run_several(100, idle);
}

// The pause that their cost asks for could outlast them, and their memory would be missed.
static void processes_that_are_still_starting_are_sampled_again_soon(void **state)
{
    pid_t task = start(processes_in_two_waves);
    double longest_s = 0;
    for (int wave = 0; wave < 2; wave++) {
        for (shared->stage = wave; shared->ready < 400 + 100 * wave;)
            poll(NULL, 0, 5);
        longest_s = fmax(longest_s, meter_sample(meter));
    }
    kill(-task, SIGKILL);
    finish(task);
    assert_true(longest_s < 1);
}

static void the_pauses_keep_the_cost_under_one_percent(void **state)
{
    pid_t task = start(many_processes);
    while (shared->ready < 400)
        poll(NULL, 0, 5);
    double paused_s = 0, cost_s = -cost_so_far_s();
    for (int i = 0; i < 20; i++)
        paused_s += meter_sample(meter);
    cost_s += cost_so_far_s();
    kill(-task, SIGKILL);
    finish(task);
    assert_near(cost_s / paused_s, 0, 0.01);
}

static void no_meter_knows_nothing(void **state)
{
    assert_true(meter_sample(NULL) > 0);
    assert_true(isnan(meter_read(meter_begin(NULL)).resources.cpu_s));
    meter_end(meter_whole(meter));
    assert_near(meter_read(meter_whole(meter)).resources.cpu_s, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        meter_test(processes_that_no_sample_sees_are_counted_once),
        meter_test(a_serial_loop_is_not_taken_for_many_threads),
        meter_test(a_step_that_is_over_before_the_first_sample_has_its_figures),
        meter_test(threads_that_share_a_cpu_wait_for_it),
        meter_test(a_daemon_counts_only_if_it_is_the_steps),
        meter_test(a_child_that_nobody_waits_for_hides_no_later_one),
        meter_test(srun_and_what_is_below_it_do_not_count),
        meter_test(a_span_below_a_process_has_its_whole_life_and_the_rest_has_none),
        meter_test(processes_that_are_still_starting_are_sampled_again_soon),
        meter_test(the_pauses_keep_the_cost_under_one_percent),
        meter_test(no_meter_knows_nothing),
    };
    return run_apart(tests, sizeof tests / sizeof *tests);
}
