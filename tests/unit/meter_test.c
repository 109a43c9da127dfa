// SPDX-License-Identifier: GPL-2.0-or-later
// The meter on real processes, with this one in the place of slurmstepd. The truth is what the kernel tells
// the processes themselves, and the parent that waits for them.
#include "meter/meter.h"
#include "scratch.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "meter/cost.h"
#include "probe/text.h"

#define meter_test(test) cmocka_unit_test_setup_teardown(test, enter, leave)

static const double MIB = 1 << 20;

static meter_t *meter;
static pid_t stepd;
// Shared with all processes of a test.
static struct {
    _Atomic long ran_ns, waited_ns;
    _Atomic int ready, stage;
} * shared;

static void sleep_until(int stage)
{
    while (shared->stage < stage)
        poll(NULL, 0, 5);
}

static void compute(double cpu_s)
{
    for (double end_s = cost_so_far_s() + cpu_s; cost_so_far_s() < end_s;)
        continue;
}

static void confess(void)
{
    char text[80], *rest;
    probe_read(text, sizeof text, "/proc/thread-self/schedstat");
    shared->ran_ns += strtol(text, &rest, 10);
    shared->waited_ns += strtol(rest, NULL, 10);
}

static char *fill(double bytes, int flags)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    return memset(memory, 1, bytes);
}

static pid_t start(void (*program)(void))
{
    pid_t pid = fork();
    if (pid == 0) {
        program();
        _exit(0);
    }
    return pid;
}

static void run_several(int count, void (*program)(void))
{
    for (int i = 0; i < count; i++)
        start(program);
    while (wait(NULL) > 0)
        continue;
}

static void use_one_cpu(void)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(sched_getcpu(), &set);
    sched_setaffinity(0, sizeof set, &set);
}

static struct rusage reaped;

static double cpu_of(const struct rusage *usage)
{
    return usage->ru_utime.tv_sec + usage->ru_stime.tv_sec +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1e-6;
}

static void sample_and_pause(void)
{
    poll(NULL, 0, 1000 * fmin(meter_sample(meter), 0.05));
}

static void sample_until_ready(int count)
{
    while (shared->ready < count)
        sample_and_pause();
    meter_sample(meter);
}

static wire_resources_t finish(pid_t task)
{
    while (waitpid(task, NULL, WNOHANG) == 0)
        sample_and_pause();
    getrusage(RUSAGE_CHILDREN, &reaped);
    meter_note_reaped(meter, &(meter_reaped_t){1e6 * cpu_of(&reaped), 1024 * reaped.ru_maxrss,
                                               512 * reaped.ru_inblock, 512 * reaped.ru_oublock});
    return meter_read(meter_whole(meter)).resources;
}

static int enter(void **state)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    meter = meter_open(&(meter_options_t){.stepd = stepd, .cpus = 3, .memory_bytes = 5000});
    // /tmp is often in memory, where nothing counts as I/O.
    return scratch_enter_below("/var/tmp", state);
}

static int leave(void **state)
{
    shared->stage = INT_MAX;
    meter_close(meter);
    return scratch_leave(state);
}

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

static void hold_own(void)
{
    fill(16 * MIB, MAP_PRIVATE);
    shared->ready++;
    sleep_until(1);
}

static void four_copies_of_64_mib(void)
{
    fill(64 * MIB, MAP_PRIVATE);
    run_several(4, hold_own);
}

// The shares take their time, and the bound before them is lower.
static void assert_peak_reaches(void (*program)(void), int processes, double bytes)
{
    pid_t task = start(program);
    sample_until_ready(processes);
    for (double end_s = clock_now_s() + 60;
         meter_read(meter_whole(meter)).resources.max_rss_bytes < bytes && clock_now_s() < end_s;)
        sample_and_pause();
    shared->stage = 1;
    assert_near(finish(task).max_rss_bytes / bytes, 1.15, 0.15);
}

static void pages_that_forks_share_count_once(void **state)
{
    assert_peak_reaches(four_copies_of_64_mib, 4, (64 + 4 * 16) * MIB);
}

static char *segment;

static void touch_common_and_own_segment(void)
{
    memset(segment, 2, 32 * MIB);
    fill(16 * MIB, MAP_SHARED);
    shared->ready++;
    sleep_until(1);
}

static void four_users_of_segments(void)
{
    segment = fill(32 * MIB, MAP_SHARED);
    run_several(4, touch_common_and_own_segment);
}

static void shared_memory_counts_once_for_each_segment(void **state)
{
    assert_peak_reaches(four_users_of_segments, 4, (32 + 4 * 16) * MIB);
}

static void spike(void)
{
    shared->ready++;
    sleep_until(1);
    munmap(fill(40 * MIB, MAP_PRIVATE), 40 * MIB);
    shared->ready++;
    sleep_until(2);
}

static void three_spikes(void)
{
    run_several(3, spike);
}

static void peaks_between_two_samples_are_found(void **state)
{
    pid_t task = start(three_spikes);
    sample_until_ready(3);
    for (shared->stage = 1; shared->ready < 6;)
        poll(NULL, 0, 5);
    meter_sample(meter);
    shared->stage = 2;
    assert_near(finish(task).max_rss_bytes / (120 * MIB), 1.1, 0.15);
}

static void write_file(void)
{
    int file = open("data", O_WRONLY | O_CREAT | O_DIRECT, 0600);
    _exit(write(file, fill(8 * MIB, MAP_PRIVATE), 8 * MIB) < 0);
}

static void files_pipes_and_sockets(void)
{
    run_several(1, write_file);
    char *buffer = fill(8 * MIB, MAP_PRIVATE);
    int ends[4];
    if (read(open("data", O_RDONLY | O_DIRECT), buffer, 4 * MIB) < 0 || pipe(ends) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM, 0, ends + 2) < 0)
        return;
    for (int i = 0; i < 8192; i++)
        if (write(ends[i % 2 * 2 + 1], buffer, 4096) < 0 || read(ends[i % 2 * 2], buffer, 4096) < 0)
            return;
    shared->ready++;
    sleep_until(1);
}

static void io_is_of_files_only_and_counts_once(void **state)
{
    pid_t task = start(files_pipes_and_sockets);
    sample_until_ready(1);
    wire_resources_t alive = meter_read(meter_whole(meter)).resources;
    shared->stage = 1;
    wire_resources_t used = finish(task);
    assert_near(used.written_bytes, 8.5 * MIB, MIB / 2);
    assert_near(used.read_bytes, 4.5 * MIB, MIB / 2);
    assert_near(alive.written_bytes, used.written_bytes, MIB / 8);
}

static void use_a_file_in_memory(void)
{
    char *buffer = fill(8 * MIB, MAP_PRIVATE), name[] = "/dev/shm/dwm-test-XXXXXX";
    int out = mkstemp(name), in = open(name, O_RDONLY);
    unlink(name);
    close(out);
    snprintf(name, sizeof name, "/proc/self/fd/%d", in);
    out = open(name, O_WRONLY);
    if (write(out, buffer, 8 * MIB) > 0 && read(in, buffer, 4 * MIB) > 0)
        shared->ready++;
    sleep_until(1);
}

static void io_that_the_kernel_does_not_count_is_found_by_offsets(void **state)
{
    pid_t task = start(use_a_file_in_memory);
    sample_until_ready(1);
    shared->stage = 1;
    wire_resources_t used = finish(task);
    assert_near(used.written_bytes, 8 * MIB, MIB);
    assert_near(used.read_bytes, 4 * MIB, MIB);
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

// Each test has a process of its own, which has reaped nothing, and whose parent takes the orphans.
int main(void)
{
    const struct CMUnitTest tests[] = {
        meter_test(processes_that_no_sample_sees_are_counted_once),
        meter_test(a_serial_loop_is_not_taken_for_many_threads),
        meter_test(a_step_that_is_over_before_the_first_sample_has_its_figures),
        meter_test(threads_that_share_a_cpu_wait_for_it),
        meter_test(pages_that_forks_share_count_once),
        meter_test(shared_memory_counts_once_for_each_segment),
        meter_test(peaks_between_two_samples_are_found),
        meter_test(io_is_of_files_only_and_counts_once),
        meter_test(io_that_the_kernel_does_not_count_is_found_by_offsets),
        meter_test(a_daemon_counts_only_if_it_is_the_steps),
        meter_test(a_child_that_nobody_waits_for_hides_no_later_one),
        meter_test(srun_and_what_is_below_it_do_not_count),
        meter_test(a_span_below_a_process_has_its_whole_life_and_the_rest_has_none),
        meter_test(the_pauses_keep_the_cost_under_one_percent),
        meter_test(no_meter_knows_nothing),
    };
    int failures = 0;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        pid_t tester = fork();
        if (tester == 0) {
            const struct CMUnitTest one[] = {tests[i]};
            stepd = getpid();
            exit(cmocka_run_group_tests(one, NULL, NULL));
        }
        int status;
        for (pid_t ended; (ended = wait(&status)) > 0;)
            failures += ended == tester && status != 0;
    }
    return failures;
}
