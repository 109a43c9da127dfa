// SPDX-License-Identifier: GPL-2.0-or-later
// Whose processes count as load. The families are real, but only their last member seems to want a CPU,
// so that nothing else on the machine can change a result.
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe/load.h"
#include "probe/process.h"

static pid_t busy;

// The linker's --wrap sends the library's calls here.
probe_threads_t __wrap_probe_process_threads(pid_t pid, bool find_runnable);
probe_threads_t __wrap_probe_process_threads(pid_t pid, bool find_runnable)
{
    probe_thread_t *thread = malloc(sizeof *thread);
    assert_non_null(thread);
    *thread = (probe_thread_t){.id = pid, .is_runnable = pid == busy};
    return (probe_threads_t){thread, 1};
}

// Each generation forks the next; the last says who it is. All end when the lifeline closes.
static void live(bool orphaned, const char *name, int ready, int lifeline)
{
    if (orphaned && fork() != 0)
        _exit(0);
    setsid();
    prctl(PR_SET_NAME, name);
    if (fork() == 0) {
        prctl(PR_SET_NAME, "worker");
        pid_t pid = getpid();
        if (write(ready, &pid, sizeof pid) < 0)
            _exit(1);
    }
    char byte;
    ssize_t got = read(lifeline, &byte, 1);
    wait(NULL);
    _exit(got != 0);
}

static probe_look_t look_at_family(bool orphaned, const char *name)
{
    int ready[2] = {-1, -1}, lifeline[2] = {-1, -1};
    assert_true(pipe(ready) == 0 && pipe(lifeline) == 0);
    pid_t child = fork();
    if (child == 0) {
        close(lifeline[1]);
        live(orphaned, name, ready[1], lifeline[0]);
    }
    close(ready[1]);
    close(lifeline[0]);
    if (orphaned)
        waitpid(child, NULL, 0);
    assert_int_equal(read(ready[0], &busy, sizeof busy), sizeof busy);
    probe_load_t *load = probe_load_create();
    probe_look_t look = probe_load_look(load, 1);
    probe_load_destroy(load);
    close(lifeline[1]);
    assert_int_equal(read(ready[0], &busy, sizeof busy), 0);
    close(ready[0]);
    if (!orphaned)
        waitpid(child, NULL, 0);
    return look;
}

static void a_strangers_process_is_load_at_the_first_look(void **state)
{
    assert_near(look_at_family(true, "editor").demand, 1, 0);
}

static void what_a_benchmark_script_starts_is_not_load(void **state)
{
    assert_near(look_at_family(false, "bench.sh").demand, 0, 0);
}

static void a_steps_task_is_a_job_and_not_load(void **state)
{
    probe_look_t look = look_at_family(true, "slurmstepd");
    assert_near(look.demand, 0, 0);
    assert_true(look.has_job);
}

// What this program does when it is run as "slurmd". It takes a step at each line of input.
static int play_slurmds_child(void)
{
    if (fork() != 0)
        _exit(0);
    setsid();
    prctl(PR_SET_NAME, "worker[3]");
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    getchar();
    prctl(PR_SET_NAME, "slurmstepd");
    if (fork() == 0) {
        prctl(PR_SET_NAME, "task");
        dprintf(STDOUT_FILENO, "%d\n", getpid());
    }
    getchar();
    _exit(0);
}

static pid_t read_pid(int from)
{
    char line[32] = "";
    assert_true(read(from, line, sizeof line - 1) > 0);
    return strtol(line, NULL, 10);
}

static bool busy_is_a_jobs;

static void note_job_process(pid_t pid)
{
    busy_is_a_jobs |= pid == busy;
}

static void a_step_is_seen_though_it_was_first_met_under_the_name_of_a_thread_of_slurmd(void **state)
{
    int ends[2] = {-1, -1};
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        _exit(execl("/proc/self/exe", "/usr/sbin/slurmd", NULL));
    }
    close(ends[1]);
    waitpid(child, NULL, 0);
    busy = read_pid(ends[0]);
    probe_load_t *load = probe_load_create();
    double first_load = probe_load_look(load, 1).demand;
    assert_int_equal(write(ends[0], "\n", 1), 1);
    busy = read_pid(ends[0]);
    probe_look_t look = probe_load_look(load, 2);
    probe_load_each_job_process(load, note_job_process);
    probe_load_destroy(load);
    close(ends[0]);
    assert_true(look.has_job);
    assert_true(busy_is_a_jobs);
    assert_near(first_load, 0, 0);
}

static void smoothing_drops_a_spike_and_noise_but_follows_a_change(void **state)
{
    const double looks[] = {0.1, 0.1, 9, 0.1, 0.1, 3.02, 2.98, 0, 0}, wanted[] = {0, 0, 0, 0, 0, 0, 3, 3, 0};
    probe_smoother_t smoother = {0};
    for (size_t i = 0; i < sizeof looks / sizeof *looks; i++)
        assert_near(probe_smooth(&smoother, looks[i]), wanted[i], 1e-9);
    assert_true(isnan(probe_smooth(&smoother, NAN)));
}

int main(int argc, char **argv)
{
    if (!strcmp(argv[0], "/usr/sbin/slurmd"))
        return play_slurmds_child();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_strangers_process_is_load_at_the_first_look),
        cmocka_unit_test(what_a_benchmark_script_starts_is_not_load),
        cmocka_unit_test(a_steps_task_is_a_job_and_not_load),
        cmocka_unit_test(a_step_is_seen_though_it_was_first_met_under_the_name_of_a_thread_of_slurmd),
        cmocka_unit_test(smoothing_drops_a_spike_and_noise_but_follows_a_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
