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

#include "sdwm/run/run.h"
#include "sdwm/run/worker/command.h"

enum {
    // After a signal. It ends a dispatcher that is stuck on a reader, before Slurm's KillWait does.
    STOP_WITHIN_S = 25,
    TERM_GRACE_S = 4,
};

static pid_t child;
static int child_status;
static int bell = -1;
static volatile sig_atomic_t stop_signal;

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

static _Noreturn void become_srun(char **worker)
{
    // srun does not inherit the job's -c.
    const char *cpus = getenv("SLURM_CPUS_PER_TASK");
    if (cpus)
        setenv("SRUN_CPUS_PER_TASK", cpus, 0);
    // The workers read a few bytes each, for which PMIx's shared store costs more to set up than it saves.
    setenv("PMIX_MCA_gds", "hash", 0);
    char *mpi = getenv("SLURM_MPI_TYPE");
    // No worker's end may end another's, nor a lost node the step.
    execvp("srun", (char *[]){"srun", "--mpi", mpi ? mpi : "pmix", "--input=none", "--export=ALL",
                              "--no-kill", "--kill-on-bad-exit=0", "--wait=0", worker[0], worker[1],
                              worker[2], worker[3], worker[4], worker[5], NULL});
    run_die("cannot start srun: %m");
}

void launch_workers(const options_t *options, const char *dispatcher, uint32_t local_tasks)
{
    const char *shell = command_shell();
    if (!launch_fork())
        return;
    // Ctrl-C is the dispatcher's to act on. Its input is the list, and nothing but the commands writes its
    // output.
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    if (!freopen("/dev/null", "r", stdin) || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        run_die("cannot open /dev/null: %m");
    setenv("PARALLEL_SHELL", shell, 1);
    char of[96], slots[32], timeout[64], *self = realpath("/proc/self/exe", NULL);
    snprintf(of, sizeof of, "--worker-of=%s%s", local_tasks ? LAUNCH_HERE : LAUNCH_STEP, dispatcher);
    snprintf(slots, sizeof slots, "--jobs=%u", local_tasks);
    snprintf(timeout, sizeof timeout, "--timeout=%.9g", options->timeout_s);
    char *in, *folder = get_current_dir_name();
    if (!folder || asprintf(&in, "--worker-in=%s", folder) < 0)
        run_die("cannot find the current folder: %m");
    char *worker[] = {self, "run", of, in, slots, options->timeout_s ? timeout : NULL, NULL};
    if (self && !local_tasks)
        become_srun(worker);
    if (self)
        execv(self, worker);
    run_die("cannot start its own program: %m");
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
    for (double end_s = run_now_s() + patience_s;
         launch_signal() == signal_before && !launch_has_ended() && run_now_s() < end_s;)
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
    if (!stop_signal && (number == SIGTERM || number == SIGINT || number == SIGHUP)) {
        stop_signal = number;
        alarm(STOP_WITHIN_S);
    }
    eventfd_write(bell, 1);
    errno = error;
}

int launch_watch_signals(void)
{
    if ((bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        run_die("cannot watch for signals: %m");
    // The last four would otherwise end it without a word. What nohup has turned off stays off.
    for (const int *signal = (int[]){SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ, 0};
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
