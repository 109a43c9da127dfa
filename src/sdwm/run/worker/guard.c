// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/guard.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sdwm/run/run.h"
#include "sdwm/run/worker/signals.h"

size_t guard_list_children(pid_t children[GUARD_MAX_CHILDREN])
{
    char text[8 * GUARD_MAX_CHILDREN];
    int list = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
    ssize_t size = read(list, text, sizeof text);
    close(list);
    size_t count = 0;
    for (ssize_t i = 0, child = 0; i < size && count < GUARD_MAX_CHILDREN; i++) {
        if (text[i] == ' ')
            children[count++] = child;
        child = text[i] == ' ' ? 0 : 10 * child + text[i] - '0';
    }
    return count;
}

// A killed child's own children become ours, for the next round.
void guard_kill_descendants(bool (*is_spared)(pid_t child, const void *context), const void *context)
{
    for (bool killed = true; killed;) {
        pid_t children[GUARD_MAX_CHILDREN];
        killed = false;
        for (size_t left = guard_list_children(children); left-- > 0;)
            if (!is_spared || !is_spared(children[left], context))
                killed |= kill(children[left], SIGKILL) == 0 && waitpid(children[left], NULL, 0) > 0;
    }
}

void guard_die_of(int signal_number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    signal(signal_number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(signal_number);
    _exit(128 + signal_number);
}

// The broker then sees a killed task, which the others can do without.
static void on_guard_lost(int number)
{
    guard_kill_descendants(NULL, NULL);
    raise(SIGKILL);
}

static int await_worker(pid_t worker, const sigset_t *all)
{
    for (int number, status; sigwait(all, &number) == 0;) {
        // A warning matters to the worker only if Slurm sends it to each process, the commands too.
        if (number != SIGCHLD && !signals_is_warning(number))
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
        sdwm_die("cannot start a process: %m");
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
    if (status != 0)
        guard_kill_descendants(NULL, NULL);
    if (WIFSIGNALED(status))
        guard_die_of(WTERMSIG(status));
    _exit(WEXITSTATUS(status));
}
