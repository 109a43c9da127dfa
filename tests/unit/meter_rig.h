// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the meter on real processes, with this one in the place of slurmstepd. The truth is what the kernel
// tells the processes themselves, and the parent that waits for them.
#ifndef DWM_TESTS_METER_RIG_H
#define DWM_TESTS_METER_RIG_H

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

static inline void sleep_until(int stage)
{
    while (shared->stage < stage)
        poll(NULL, 0, 5);
}

static inline void compute(double cpu_s)
{
    for (double end_s = cost_so_far_s() + cpu_s; cost_so_far_s() < end_s;)
        continue;
}

static inline void confess(void)
{
    char text[80], *rest;
    probe_read(text, sizeof text, "/proc/thread-self/schedstat");
    shared->ran_ns += strtol(text, &rest, 10);
    shared->waited_ns += strtol(rest, NULL, 10);
}

static inline char *fill(double bytes, int flags)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    return memset(memory, 1, bytes);
}

static inline pid_t start(void (*program)(void))
{
    pid_t pid = fork();
    if (pid == 0) {
        program();
        _exit(0);
    }
    return pid;
}

static inline void run_several(int count, void (*program)(void))
{
    for (int i = 0; i < count; i++)
        start(program);
    while (wait(NULL) > 0)
        continue;
}

static inline void use_one_cpu(void)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(sched_getcpu(), &set);
    sched_setaffinity(0, sizeof set, &set);
}

static struct rusage reaped;

static inline double cpu_of(const struct rusage *usage)
{
    return usage->ru_utime.tv_sec + usage->ru_stime.tv_sec +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1e-6;
}

static inline void sample_and_pause(void)
{
    poll(NULL, 0, 1000 * fmin(meter_sample(meter), 0.05));
}

static inline void sample_until_ready(int count)
{
    while (shared->ready < count)
        sample_and_pause();
    meter_sample(meter);
}

static inline wire_resources_t finish(pid_t task)
{
    while (waitpid(task, NULL, WNOHANG) == 0)
        sample_and_pause();
    getrusage(RUSAGE_CHILDREN, &reaped);
    meter_note_reaped(meter, &(meter_reaped_t){1e6 * cpu_of(&reaped), 1024 * reaped.ru_maxrss,
                                               512 * reaped.ru_inblock, 512 * reaped.ru_oublock});
    return meter_read(meter_whole(meter)).resources;
}

static inline int enter(void **state)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    meter = meter_open(&(meter_options_t){.stepd = stepd, .cpus = 3, .memory_bytes = 5000});
    // /tmp is often in memory, where nothing counts as I/O.
    return scratch_enter_below("/var/tmp", state);
}

static inline int leave(void **state)
{
    shared->stage = INT_MAX;
    meter_close(meter);
    return scratch_leave(state);
}

// Each test has a process of its own, which has reaped nothing, and whose parent takes the orphans.
static inline int run_apart(const struct CMUnitTest *tests, size_t count)
{
    int failures = 0;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (size_t i = 0; i < count; i++) {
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

#endif
