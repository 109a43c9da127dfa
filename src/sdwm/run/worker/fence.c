// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/fence.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "libdwm/launcher.h"
#include "libdwm/mailbox.h"
#include "sdwm/run/run.h"

enum {
    // A broker that is back before the root has given it up must find its workers alive.
    SPARE_PERIODS = 2,
    STACK_BYTES = 256 << 10,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_watching;

// Only the worker has this pipe. When either end closes, the kernel signals the owner of the other.
void fence_bind_group(pid_t group)
{
    static int ends[2] = {-1, -1};
    bool is_new = ends[0] < 0;
    if (is_new && pipe2(ends, O_CLOEXEC) != 0)
        run_die("cannot make a pipe: %m");
    for (int i = 0; i < 2; i++) {
        if (is_new && (fcntl(ends[i], F_SETSIG, SIGKILL) != 0 || fcntl(ends[i], F_SETFL, O_ASYNC) != 0))
            run_die("cannot tie commands to their worker: %m");
        fcntl(ends[i], F_SETOWN, -group);
    }
}

static bool read_pulse(mailbox_pulse_t *pulse)
{
    pthread_mutex_lock(&lock);
    bool is_read = is_watching;
    if (is_read)
        *pulse = mailbox_pulse();
    pthread_mutex_unlock(&lock);
    return is_read;
}

// A thread, since the worker may be waiting for that very broker to take its output. Counting periods one by
// one leaves out the time for which the job is suspended.
static void *watch(void *unused)
{
    mailbox_pulse_t last = {0};
    unsigned missed = 0;
    for (mailbox_pulse_t pulse; read_pulse(&pulse); last = pulse) {
        missed = pulse.count == last.count ? missed + 1 : 0;
        if (missed > pulse.lost_periods + SPARE_PERIODS) {
            char node[WIRE_TEXT_BYTES];
            dprintf(STDERR_FILENO, "sdwm: the broker on %s has stalled, so its commands are killed\n",
                    launcher_node_name(node));
            kill(getpid(), SIGKILL);
        }
        poll(NULL, 0, run_wait_ms(clock_now_s() + pulse.period_s));
    }
    return NULL;
}

void fence_watch_broker(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    sigset_t all, before;
    is_watching = true;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    // The guard's signal must go to the thread whose children the commands are.
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int error = pthread_create(&thread, &attributes, watch, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (error)
        run_die("cannot start a thread: %s", strerror(error));
}

void fence_leave_broker(void)
{
    pthread_mutex_lock(&lock);
    is_watching = false;
    pthread_mutex_unlock(&lock);
}
