// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/guard.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sdwm/client/common.h"
#include "sdwm/client/interrupts.h"
#include "sdwm/run/run.h"
#include "sdwm/run/worker/signals.h"

#define FORK_SIGNAL (SIGRTMIN + 1)

static pid_t own_guard; // in a worker

// In a task's guard: those of the workers that it has forked.
static struct {
    pid_t *guards;
    size_t count;
} forked;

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
static void die_with_descendants(int number)
{
    guard_kill_descendants(NULL, NULL);
    raise(SIGKILL);
}

void guard_end_all_on(int signal_number)
{
    signal(signal_number, die_with_descendants);
}

void guard_ask_for_worker(uint32_t serial)
{
    if (sigqueue(own_guard, FORK_SIGNAL, (union sigval){.sival_int = serial}) != 0)
        sdwm_say("cannot ask for another worker: %m");
}

static bool is_forked_guard(pid_t child, const void *unused)
{
    for (size_t i = 0; i < forked.count; i++)
        if (forked.guards[i] == child)
            return true;
    return false;
}

static void signal_forked(int number)
{
    for (size_t i = 0; i < forked.count; i++)
        kill(forked.guards[i], number);
}

// Returns true in the new guard.
static bool fork_guard(void)
{
    pid_t parent = getpid(), guard = fork();
    if (guard == 0) {
        forked.count = 0;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(RUN_EXIT_ERROR);
    } else if (guard < 0) {
        sdwm_say("cannot start another worker: %m");
    } else {
        forked.guards = sdwm_need(reallocarray(forked.guards, forked.count + 1, sizeof *forked.guards));
        forked.guards[forked.count++] = guard;
    }
    return guard == 0;
}

// Returns whether the worker was among them.
static bool reap_children(pid_t worker, int *worker_status)
{
    bool has_ended = false;
    pid_t ended;
    for (int status; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == worker) {
            has_ended = true;
            *worker_status = status;
        }
        for (size_t i = 0; i < forked.count; i++)
            if (forked.guards[i] == ended)
                forked.guards[i] = forked.guards[--forked.count];
    }
    return has_ended;
}

// The root runs a killed task's commands again at once. After any other failure they get time to save their
// state.
static void follow_worker(int status)
{
    if (WIFSIGNALED(status) && !interrupts_is_stop(WTERMSIG(status)))
        forked.count = 0;
    if (status == 0)
        return;
    signal_forked(SIGTERM);
    guard_kill_descendants(is_forked_guard, NULL);
}

// Returns only in a new guard, with its worker's serial.
static uint32_t watch_over(pid_t worker, const sigset_t *all)
{
    int status = 0;
    while (worker || forked.count > 0) {
        siginfo_t info;
        int number = sigwaitinfo(all, &info);
        if (number == FORK_SIGNAL && info.si_code == SI_QUEUE && info.si_pid == worker) {
            if (fork_guard())
                return info.si_value.sival_int;
        } else if (number > 0 && number != SIGCHLD && !signals_is_warning(number)) {
            // A warning matters to a worker only if Slurm sends it to each process, the commands too.
            if (worker)
                kill(worker, number);
            signal_forked(number);
        }
        if (reap_children(worker, &status)) {
            worker = 0;
            follow_worker(status);
        }
    }
    if (status != 0)
        guard_kill_descendants(NULL, NULL);
    if (WIFSIGNALED(status))
        guard_die_of(WTERMSIG(status));
    _exit(WEXITSTATUS(status));
}

uint32_t guard_start(void)
{
    sigset_t all, before;
    sigfillset(&all);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &all, &before);
    uint32_t serial = 0;
    for (pid_t worker;; serial = watch_over(worker, &all)) {
        own_guard = getpid();
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        if ((worker = fork()) < 0)
            sdwm_die("cannot start a process: %m");
        if (worker == 0)
            break;
    }
    // In a group of its own, it outlives a kill of the task's group for long enough.
    setpgid(0, 0);
    guard_end_all_on(SIGRTMIN);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGRTMIN);
    if (getppid() != own_guard)
        raise(SIGKILL);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return serial;
}
