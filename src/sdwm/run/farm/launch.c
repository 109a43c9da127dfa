// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "sdwm/run/run.h"
#include "sdwm/run/worker/signals.h"

enum {
    // After a signal. It ends a dispatcher that is stuck on a reader, before Slurm's KillWait does.
    STOP_WITHIN_S = 25,
    TERM_GRACE_S = 4,
};

static pid_t child;
static int child_status;
static int bell = -1;
static volatile sig_atomic_t stop_signal, was_continued;

bool launch_fork(void)
{
    pid_t parent = getpid();
    signal(SIGCHLD, SIG_DFL);
    if ((child = fork()) < 0)
        run_die("cannot start a process: %m");
    if (child > 0)
        return false;
    child_status = 0;
    run_on_death(NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(RUN_EXIT_ERROR);
    return true;
}

bool launch_has_ended(void)
{
    if (child > 0 && waitpid(child, &child_status, WNOHANG) != 0)
        child = 0;
    return child <= 0;
}

void launch_wait(void)
{
    if (child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &child_status, 0)) < 0)
        child_status = -1;
    child = 0;
}

bool launch_has_failed(void)
{
    return child_status != 0;
}

static void await_end(double patience_s)
{
    int signal_before = stop_signal;
    for (double end_s = clock_now_s() + patience_s;
         launch_signal() == signal_before && !launch_has_ended() && clock_now_s() < end_s;)
        poll(&(struct pollfd){.fd = bell, .events = POLLIN}, 1, run_wait_ms(end_s));
}

void launch_await(double patience_s)
{
    await_end(patience_s);
    for (const int *signal = (int[]){SIGTERM, SIGKILL, 0}; *signal && !launch_has_ended(); signal++) {
        kill(child, *signal);
        await_end(TERM_GRACE_S);
    }
}

static void note_signal(int number)
{
    int error = errno;
    if (!stop_signal && signals_is_stop(number)) {
        stop_signal = number;
        alarm(STOP_WITHIN_S);
    }
    if (number == SIGCONT)
        was_continued = true;
    eventfd_write(bell, 1);
    errno = error;
}

int launch_watch_signals(void)
{
    if ((bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        run_die("cannot watch for signals: %m");
    // The last four would otherwise end it without a word. What nohup has turned off stays off.
    for (const int *signal =
             (int[]){SIGCHLD, SIGCONT, SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ, 0};
         *signal; signal++) {
        struct sigaction before;
        sigaction(*signal, NULL, &before);
        if (before.sa_handler != SIG_IGN || *signal == SIGCHLD)
            sigaction(*signal, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    }
    return bell;
}

int launch_signal(void)
{
    eventfd_t rung;
    eventfd_read(bell, &rung);
    return stop_signal;
}

bool launch_was_continued(void)
{
    if (!was_continued)
        return false;
    was_continued = false;
    return true;
}
