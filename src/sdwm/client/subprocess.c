// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/client/subprocess.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"

static const double TERM_GRACE_S = 4;

static pid_t child;
static int child_status;

// Until the child has its own program, a signal must not reach this process's handlers there.
static void forget_handlers(void)
{
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN &&
            action.sa_handler != SIG_DFL)
            signal(number, SIG_DFL);
}

bool subprocess_fork(bool is_detached)
{
    pid_t parent = getpid();
    if (interrupts_fd() < 0)
        signal(SIGCHLD, SIG_DFL);
    if ((child = fork()) < 0)
        sdwm_die("cannot start a process: %m");
    child_status = 0;
    if (child > 0)
        return false;
    sdwm_on_death(NULL);
    forget_handlers();
    if (is_detached)
        setsid();
    else
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(SDWM_EXIT_ERROR);
    return true;
}

bool subprocess_has_ended(void)
{
    if (child > 0 && waitpid(child, &child_status, WNOHANG) != 0)
        child = 0;
    return child <= 0;
}

bool subprocess_has_failed(void)
{
    return child_status != 0;
}

void subprocess_wait(void)
{
    if (child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &child_status, 0)) < 0)
        child_status = -1;
    child = 0;
}

static void await_end(double patience_s)
{
    int signal_before = interrupts_take();
    for (double end_s = clock_now_s() + patience_s;
         interrupts_take() == signal_before && !subprocess_has_ended() && clock_now_s() < end_s;)
        poll(&(struct pollfd){.fd = interrupts_fd(), .events = POLLIN}, 1, sdwm_wait_ms(end_s));
}

void subprocess_await(double patience_s)
{
    await_end(patience_s);
    for (const int *signal = (int[]){SIGTERM, SIGKILL, 0}; *signal && !subprocess_has_ended(); signal++) {
        kill(child, *signal);
        await_end(TERM_GRACE_S);
    }
}
