// SPDX-License-Identifier: MIT
#include "libdwm/ranks.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libdwm/brokers.h"
#include "libdwm/error.h"

typedef struct {
    _Atomic pid_t pid; // 0 once it has ended
    _Atomic bool in_program;
} rank_t;

static const int PASSED_ON[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static rank_t *ranks; // shared by all
static uint32_t rank_count;

void ranks_note_in_program(uint32_t rank, bool yes)
{
    ranks[rank].in_program = yes;
}

static void signal_all(int number)
{
    for (uint32_t i = 0; i < rank_count; i++) {
        pid_t pid = ranks[i].pid;
        if (pid > 0)
            kill(pid, number);
    }
}

static void pass_on(int number, siginfo_t *info, void *context)
{
    int error = errno;
    // A terminal's keys signal the whole group.
    if (info->si_code != SI_KERNEL || (number != SIGINT && number != SIGQUIT))
        signal_all(number);
    errno = error;
}

// Returns the first failure. A death in the program is none if others finished, since the brokers let them
// only with the work whole.
static int await_ranks(void)
{
    int failure = 0, death = 0;
    bool finished = false;
    for (uint32_t left = rank_count; left > 0;) {
        int status;
        pid_t pid = TEMP_FAILURE_RETRY(wait(&status));
        if (pid < 0)
            return W_EXITCODE(EXIT_FAILURE, 0);
        for (uint32_t i = 0; i < rank_count; i++) {
            if (ranks[i].pid != pid)
                continue;
            ranks[i].pid = 0;
            left--;
            brokers_note_exit(i);
            int *first = WIFSIGNALED(status) && ranks[i].in_program ? &death : &failure;
            *first = *first ? *first : status;
            finished |= status == 0;
        }
    }
    return failure || finished ? failure : death;
}

// The program's exit handlers and buffers are the ranks' now.
static _Noreturn void supervise(const sigset_t *mask)
{
    for (size_t i = 0; i < sizeof PASSED_ON / sizeof *PASSED_ON; i++)
        sigaction(PASSED_ON[i], &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO}, NULL);
    pthread_sigmask(SIG_SETMASK, mask, NULL);
    int status = await_ranks();
    brokers_stop();
    if (!WIFSIGNALED(status))
        _exit(WEXITSTATUS(status));
    // The rank's core file must not be overwritten.
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    _exit(128 + WTERMSIG(status));
}

static void become_rank(uint32_t rank, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    int null = rank > 0 ? open("/dev/null", O_RDONLY) : -1;
    if (null > STDIN_FILENO) {
        dup2(null, STDIN_FILENO);
        close(null);
    }
}

bool ranks_fork(uint32_t count, uint32_t *rank)
{
    ranks = mmap(NULL, count * sizeof *ranks, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (ranks == MAP_FAILED)
        return error_raise("out of memory");
    fflush(NULL);
    sigset_t all, mask;
    struct sigaction on_child;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    pid_t parent = getpid(), child;
    for (*rank = 0; (child = fork()) > 0;) {
        ranks[rank_count++].pid = child;
        if (++*rank == count)
            supervise(&mask);
    }
    int error = errno;
    if (child == 0) {
        become_rank(*rank, parent);
    } else {
        signal_all(SIGKILL);
        await_ranks();
    }
    sigaction(SIGCHLD, &on_child, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return child == 0 ||
           error_raise("cannot start rank %u of DWM_TASKS=%u: %s", *rank, count, strerror(error));
}
