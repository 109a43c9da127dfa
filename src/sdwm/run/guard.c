// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/guard.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sdwm/run/run.h"

// A killed child's own children become ours, for the next round. Safe in a signal handler.
static void kill_descendants(void)
{
    for (ssize_t size = 1; size > 0;) {
        char text[4096];
        int list = open("/proc/thread-self/children", O_RDONLY);
        size = read(list, text, sizeof text);
        close(list);
        for (ssize_t i = 0, child = 0; i < size; i++) {
            if (text[i] == ' ' && kill(child, SIGKILL) != 0)
                return;
            if (text[i] == ' ')
                waitpid(child, NULL, 0);
            child = text[i] == ' ' ? 0 : 10 * child + text[i] - '0';
        }
    }
}

static void on_guard_lost(int number)
{
    kill_descendants();
    _exit(RUN_EXIT_ERROR);
}

static int await_worker(pid_t worker, const sigset_t *all)
{
    for (int number, status; sigwait(all, &number) == 0;) {
        if (number != SIGCHLD)
            kill(worker, number);
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == worker)
                return status;
    }
    return W_EXITCODE(RUN_EXIT_ERROR, 0);
}

void guard_start(void)
{
    sigset_t all, before;
    sigfillset(&all);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &all, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t worker = fork();
    if (worker < 0)
        run_die("start a process");
    if (worker == 0) {
        // In a group of its own, it outlives a kill of the task's group for long enough.
        setpgid(0, 0);
        signal(SIGRTMIN, on_guard_lost);
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        prctl(PR_SET_PDEATHSIG, SIGRTMIN);
        sigprocmask(SIG_SETMASK, &before, NULL);
        return;
    }
    int status = await_worker(worker, &all);
    kill_descendants();
    if (WIFSIGNALED(status)) {
        signal(WTERMSIG(status), SIG_DFL);
        sigdelset(&all, WTERMSIG(status));
        sigprocmask(SIG_SETMASK, &all, NULL);
        raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}
