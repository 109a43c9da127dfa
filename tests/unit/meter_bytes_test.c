// SPDX-License-Identifier: GPL-2.0-or-later
// Memory and I/O.
#include "meter_rig.h"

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

static void become_small(void)
{
    execlp("sleep", "sleep", "0.5", NULL);
}

static void the_size_of_slurmstepd_is_not_the_programs(void **state)
{
    int exec[2];
    fill(64 * MIB, MAP_PRIVATE);
    assert_int_equal(pipe2(exec, O_CLOEXEC), 0);
    pid_t task = start(become_small);
    close(exec[1]);
    assert_int_equal(read(exec[0], &exec[1], 1), 0);
    assert_near(finish(task).max_rss_bytes, 4 * MIB, 4 * MIB);
    assert_true(1024.0 * reaped.ru_maxrss > 64 * MIB);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        meter_test(pages_that_forks_share_count_once),
        meter_test(shared_memory_counts_once_for_each_segment),
        meter_test(peaks_between_two_samples_are_found),
        meter_test(the_size_of_slurmstepd_is_not_the_programs),
        meter_test(io_is_of_files_only_and_counts_once),
        meter_test(io_that_the_kernel_does_not_count_is_found_by_offsets),
    };
    return run_apart(tests, sizeof tests / sizeof *tests);
}
