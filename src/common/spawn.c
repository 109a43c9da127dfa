// SPDX-License-Identifier: MIT
#include "common/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STACK_BYTES = 128 << 10
};

typedef struct {
    const spawn_t *spawn;
    int error;
} attempt_t;

void spawn_close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    for (long fd = sysconf(_SC_OPEN_MAX); fd >= first; fd--)
        close(fd);
}

// One of the files may be where another is to go, so all are first moved out of the way.
static bool arrange_files(const int files[SPAWN_MOST_FILES])
{
    int moved[SPAWN_MOST_FILES], null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd < SPAWN_MOST_FILES; fd++)
        moved[fd] = fcntl(files[fd] == SPAWN_NULL ? null : files[fd], F_DUPFD, SPAWN_MOST_FILES);
    for (int fd = 0; fd < SPAWN_MOST_FILES; fd++)
        if (files[fd] != SPAWN_SAME && dup2(moved[fd], fd) < 0)
            return false;
    spawn_close_from(SPAWN_MOST_FILES);
    return true;
}

// It shares the caller's memory, so it makes only system calls. Signals stay blocked, since the caller's
// handlers must not run here; the program lifts that.
__attribute__((no_sanitize_address)) static int become_program(void *argument)
{
    attempt_t *attempt = argument;
    const spawn_t *spawn = attempt->spawn;
    if (spawn->has_own_session)
        setsid();
    if (spawn->is_sibling)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (arrange_files(spawn->files))
        execve(spawn->program, spawn->words, spawn->environment ? spawn->environment : environ);
    attempt->error = errno;
    return 127;
}

// posix_spawn cannot start a sibling, and fork would copy the page tables and run the caller's handlers.
pid_t spawn_program(const spawn_t *spawn)
{
    char *stack =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return -1;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    attempt_t attempt = {.spawn = spawn};
    int flags = CLONE_VM | CLONE_VFORK | SIGCHLD | (spawn->is_sibling ? CLONE_PARENT : 0);
    pid_t pid = clone(become_program, stack + STACK_BYTES, flags, &attempt);
    int error = pid < 0 ? errno : attempt.error;
    if (attempt.error && !spawn->is_sibling)
        waitpid(pid, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    munmap(stack, STACK_BYTES);
    errno = error;
    return error ? -1 : pid;
}
