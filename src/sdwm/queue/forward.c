// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/queue/forward.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "sdwm/client/common.h"

// In the order in which they are passed on, if several have come.
static const int FORWARDED[] = {SIGTSTP, SIGCONT, SIGHUP,  SIGINT, SIGQUIT,
                                SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static int bell, events;
static atomic_bool has_come[NSIG];

static void note_signal(int number)
{
    int error = errno;
    has_come[number] = true;
    eventfd_write(bell, 1);
    errno = error;
}

// Without SA_RESTART, so that a write to a full pipe does not hold a signal back.
static void catch_signal(int number)
{
    struct sigaction before;
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(number, &(struct sigaction){.sa_handler = note_signal}, NULL);
}

int forward_begin(int input)
{
    bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    events = epoll_create1(EPOLL_CLOEXEC);
    // Input stays readable until the command has read it, so only changes count. A file has none.
    struct epoll_event change = {.events = EPOLLIN | EPOLLRDHUP | EPOLLET};
    if (bell < 0 || events < 0 || epoll_ctl(events, EPOLL_CTL_ADD, bell, &change) != 0 ||
        (input >= 0 && epoll_ctl(events, EPOLL_CTL_ADD, input, &change) != 0 && errno != EPERM))
        sdwm_die("cannot watch for signals and input: %m");
    for (size_t i = 0; i < sizeof FORWARDED / sizeof *FORWARDED; i++)
        catch_signal(FORWARDED[i]);
    signal(SIGTTIN, SIG_IGN);
    return events;
}

void forward_clear(void)
{
    struct epoll_event changes[2];
    epoll_wait(events, changes, 2, 0);
}

int forward_next(void)
{
    for (size_t i = 0; i < sizeof FORWARDED / sizeof *FORWARDED; i++)
        if (atomic_exchange(&has_come[FORWARDED[i]], false))
            return FORWARDED[i];
    return 0;
}

// The kernel stops no process whose group has lost its shell, and then no SIGCONT would come.
void forward_suspend(void)
{
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    catch_signal(SIGTSTP);
    note_signal(SIGCONT);
}

void forward_die_of(int number)
{
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, number);
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &own, NULL);
    raise(number);
    _exit(128 + number);
}
