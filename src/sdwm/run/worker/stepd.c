// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/stepd.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/process.h"
#include "sdwm/client/common.h"

// Sending takes microseconds, so one that is busy for this long is doing something else.
static const double PATIENCE_S = 2;

static struct {
    pid_t pid; // 0 if there is none
    bool is_hidden;
    clockid_t clock;
    int64_t idle_at_ns; // its CPU time when it was last seen idle
} stepd;

void stepd_find(void)
{
    if (!getenv("SLURM_JOB_ID"))
        return;
    // With hidepid, it is the first ancestor that cannot be read.
    process_t process = {.parent = getppid()};
    do {
        stepd.pid = process.parent;
        stepd.is_hidden = !process_read(stepd.pid, &process);
    } while (!stepd.is_hidden && strcmp(process.name, "slurmstepd") != 0);
    if (stepd.pid <= 1 || clock_getcpuclockid(stepd.pid, &stepd.clock) != 0)
        stepd.pid = 0;
}

static int64_t used_ns(void)
{
    struct timespec used = {0};
    clock_gettime(stepd.clock, &used);
    return used.tv_sec * 1000000000LL + used.tv_nsec;
}

void stepd_await_idle(double still_s)
{
    if (!stepd.pid)
        return;
    double end_s = clock_now_s() + PATIENCE_S;
    for (int64_t now_ns; (now_ns = used_ns()) != stepd.idle_at_ns;) {
        if (clock_now_s() < end_s && process_is_in(stepd.pid, "RD")) {
            poll(NULL, 0, 1);
            continue;
        }
        stepd.idle_at_ns = now_ns;
        if (!stepd.is_hidden || clock_now_s() >= end_s)
            return;
        poll(NULL, 0, sdwm_wait_ms(clock_now_s() + still_s));
    }
}
