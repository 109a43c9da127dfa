// SPDX-License-Identifier: GPL-2.0-or-later
// What dwm-profiler gives a user, and what it refuses. The processes are the test's own, and it needs root.
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "mpiwait/events.h"
#include "scratch.h"

enum {
    USER = 64001,
    OTHER = 64002,
    TRIES = 3000,
    PAUSE_US = 10000,
};

static int profiler = -1, input = -1;
static pid_t child;
static size_t samples; // in the last answer

// A container may forbid them even to root.
static bool has_perf_events(void)
{
    struct perf_event_attr attr = {.size = sizeof attr, .type = PERF_TYPE_SOFTWARE};
    return close((int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0)) == 0;
}

static int end(void **state)
{
    close(profiler);
    close(input);
    if (child > 0 && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
    profiler = input = child = -1;
    return scratch_leave(state);
}

// The child spins, mostly in the kernel, and executes ./cat when it gets input.
static void start_child(uid_t uid, bool is_dumpable)
{
    int ends[2];
    char byte = 0;
    if (geteuid() != 0 || !events_suit_processor() || !has_perf_events())
        skip();
    profiler = profiler_spawn(USER, USER);
    assert_true(profiler >= 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    child = fork();
    if (child == 0) {
        close(ends[0]);
        if (setresgid(uid, uid, uid) != 0 || setresuid(uid, uid, uid) != 0)
            _exit(1);
        prctl(PR_SET_DUMPABLE, is_dumpable);
        send(ends[1], &byte, 1, 0);
        while (recv(ends[1], &byte, 1, MSG_DONTWAIT) < 0) {
        }
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        execl("./cat", "cat", NULL);
        _exit(1);
    }
    close(ends[1]);
    input = ends[0];
    assert_int_equal(recv(input, &byte, 1, 0), 1);
}

static uint32_t ask(pid_t tid)
{
    static profiler_record_t record;
    profiler_request_t request = {PROFILER_VERSION, PROFILER_MOST_SAMPLES, 1, {{tid, 1}}};
    assert_true(send(profiler, &request, offsetof(profiler_request_t, wishes[1]), MSG_NOSIGNAL) > 0);
    uint32_t state = PROFILER_DONE;
    for (samples = 0; recv(profiler, &record, sizeof record, 0) > 0 && record.kind != PROFILER_DONE;) {
        if (record.kind > PROFILER_SWITCH) {
            state = record.kind;
            continue;
        }
        samples++;
        // The kernel's addresses have the top bit set.
        assert_true((int64_t)record.ip > 0 && (int64_t)record.sp > 0);
    }
    return state;
}

static void the_users_thread_is_sampled_with_no_address_of_the_kernels(void **state)
{
    start_child(USER, true);
    size_t all = 0;
    for (int i = 0; i < TRIES && all < 50; i++, all += samples) {
        assert_int_equal(ask(child), PROFILER_WATCHED);
        usleep(PAUSE_US);
    }
    assert_true(all >= 50);
}

static void another_users_thread_is_refused(void **state)
{
    start_child(OTHER, true);
    assert_int_equal(ask(child), PROFILER_REFUSED);
}

static void a_thread_that_guards_its_memory_is_refused(void **state)
{
    start_child(USER, false);
    assert_int_equal(ask(child), PROFILER_REFUSED);
}

// To perf_event_open, 0 is the caller and -1 every process.
static void roots_thread_and_ids_of_no_thread_are_refused(void **state)
{
    start_child(0, true);
    assert_int_equal(ask(child), PROFILER_REFUSED);
    assert_int_equal(ask(0), PROFILER_REFUSED);
    assert_int_equal(ask(-1), PROFILER_REFUSED);
    assert_int_equal(ask(INT32_MAX), PROFILER_REFUSED);
}

static void watching_ends_at_a_set_uid_program(void **state)
{
    static char program[4 << 20];
    struct statvfs disk;
    if (statvfs(".", &disk) != 0 || disk.f_flag & ST_NOSUID || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0))
        skip();
    start_child(USER, true);
    int file = open("/bin/cat", O_RDONLY);
    ssize_t bytes = read(file, program, sizeof program);
    close(file);
    assert_true(bytes > 0);
    scratch_write_bytes("cat", program, (size_t)bytes);
    assert_true(chown("cat", OTHER, USER) == 0 && chmod("cat", 04550) == 0);

    assert_int_equal(ask(child), PROFILER_WATCHED);
    assert_int_equal(send(input, "ab", 2, 0), 2);
    assert_int_equal(recv(input, program, 1, 0), 1);
    assert_int_equal(ask(child), PROFILER_ENDED);
    assert_int_equal(ask(child), PROFILER_REFUSED);
}

static void a_request_for_too_much_ends_it(void **state)
{
    start_child(USER, true);
    uint32_t request[] = {PROFILER_VERSION, PROFILER_MOST_SAMPLES + 1, 1, (uint32_t)child, 0};
    assert_int_equal(send(profiler, request, sizeof request, 0), sizeof request);
    assert_int_equal(recv(profiler, request, sizeof request, 0), 0);
}

// The profiler's parent is that of its caller.
static void it_ends_with_slurmstepd_though_its_socket_stays_open(void **state)
{
    int ends[2];
    char byte = 0;
    if (geteuid() != 0 || !events_suit_processor())
        skip();
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    pid_t stepd = fork();
    if (stepd == 0 && fork() == 0) {
        profiler = profiler_spawn(USER, USER);
        ask(0);
        send(ends[1], &byte, 1, 0);
        byte = (char)poll(&(struct pollfd){.fd = profiler, .events = POLLIN}, 1, TRIES * PAUSE_US / 1000);
        _exit(send(ends[1], &byte, 1, 0) != 1);
    }
    if (stepd == 0)
        _exit(recv(ends[0], &byte, 1, 0) != 1);
    waitpid(stepd, NULL, 0);
    close(ends[1]);
    input = ends[0];
    assert_int_equal(recv(input, &byte, 1, 0), 1);
    assert_int_equal(byte, 1);
}

#define profiler_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        profiler_test(the_users_thread_is_sampled_with_no_address_of_the_kernels),
        profiler_test(another_users_thread_is_refused),
        profiler_test(a_thread_that_guards_its_memory_is_refused),
        profiler_test(roots_thread_and_ids_of_no_thread_are_refused),
        profiler_test(watching_ends_at_a_set_uid_program),
        profiler_test(it_ends_with_slurmstepd_though_its_socket_stays_open),
        profiler_test(a_request_for_too_much_ends_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
