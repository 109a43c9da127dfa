// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"

bool signals_is_warning(int signal)
{
    return signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGALRM || signal == SIGXCPU ||
           signal == SIGQUIT || signal == SIGURG;
}

int signals_watch(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (int signal = 1; signal < NSIG; signal++)
        if (signal == SIGCHLD || signal == SIGCONT || interrupts_is_stop(signal) ||
            signals_is_warning(signal))
            sigaddset(&set, signal);
    int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        sdwm_die("cannot watch for commands that end: %m");
    // On a terminal, a worker's message comes from the background.
    sigaddset(&set, SIGTTOU);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return fd;
}

signals_t signals_take(int fd)
{
    struct signalfd_siginfo pending[16];
    ssize_t size = read(fd, pending, sizeof pending);
    signals_t signals = {0};
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *pending; i++) {
        int signal = pending[i].ssi_signo;
        if (interrupts_is_stop(signal) && !signals.stop)
            signals.stop = signal;
        else if (signals_is_warning(signal) && !signals.warning)
            signals.warning = signal;
        signals.was_continued |= signal == SIGCONT;
        signals.child_has_news |= signal == SIGCHLD;
    }
    return signals;
}
