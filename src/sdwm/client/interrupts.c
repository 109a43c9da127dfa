// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/client/interrupts.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "sdwm/client/common.h"

enum {
    // After a signal. It ends a client that is stuck on a reader, before Slurm's KillWait does.
    STOP_WITHIN_S = 25
};

static int bell = -1;
static volatile sig_atomic_t stop_signal;
static atomic_bool has_come[NSIG], has_rung;

bool interrupts_is_stop(int signal)
{
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

static void note_signal(int number)
{
    int error = errno;
    if (!stop_signal && interrupts_is_stop(number)) {
        stop_signal = number;
        alarm(STOP_WITHIN_S);
    }
    has_come[number] = true;
    eventfd_write(bell, 1);
    has_rung = true;
    errno = error;
}

void interrupts_watch(void)
{
    if (bell >= 0)
        return;
    if ((bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        sdwm_die("cannot watch for signals: %m");
    // The last four would otherwise end it without a word. What nohup has turned off stays off.
    for (const int *signal =
             (int[]){SIGCHLD, SIGCONT, SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ, 0};
         *signal; signal++) {
        struct sigaction before;
        sigaction(*signal, NULL, &before);
        if (before.sa_handler != SIG_IGN || *signal == SIGCHLD)
            sigaction(*signal, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    }
}

int interrupts_fd(void)
{
    return bell;
}

int interrupts_take(void)
{
    if (atomic_exchange(&has_rung, false))
        eventfd_read(bell, &(eventfd_t){0});
    return stop_signal;
}

bool interrupts_was_continued(void)
{
    return atomic_exchange(&has_come[SIGCONT], false);
}

int interrupts_next_warning(void)
{
    if (atomic_exchange(&has_come[SIGUSR1], false))
        return SIGUSR1;
    return atomic_exchange(&has_come[SIGUSR2], false) ? SIGUSR2 : 0;
}
