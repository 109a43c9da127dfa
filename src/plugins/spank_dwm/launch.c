// SPDX-License-Identifier: GPL-2.0-or-later
#include "launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wire/message.h"

#define BROKER DWM_LIBEXECDIR "/dwm-broker"

void launch_add(launch_t *launch, const char *format, ...)
{
    // The first place is for the program and the last for NULL.
    bool has_room = launch->argc + 2 < (int)(sizeof launch->argv / sizeof *launch->argv);
    va_list arguments;
    va_start(arguments, format);
    if (has_room && vasprintf(&launch->argv[launch->argc + 1], format, arguments) >= 0)
        launch->argc++;
    else
        launch->failed = true;
    va_end(arguments);
}

static void close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    for (long fd = sysconf(_SC_OPEN_MAX); fd >= first; fd--)
        close(fd);
}

// In the child of a process with threads, so only system calls are safe.
static _Noreturn void become_broker(launch_t *launch, int listener, int lifeline, int last_silenced)
{
    listener = fcntl(listener, F_DUPFD, WIRE_LIFELINE_FD + 1);
    lifeline = fcntl(lifeline, F_DUPFD, WIRE_LIFELINE_FD + 1);
    int null = open("/dev/null", last_silenced == STDIN_FILENO ? O_RDONLY : O_RDWR);
    for (int fd = 0; fd <= last_silenced; fd++)
        dup2(null, fd);
    if (dup2(listener, WIRE_LISTENER_FD) >= 0 && dup2(lifeline, WIRE_LIFELINE_FD) >= 0) {
        close_from(WIRE_LIFELINE_FD + 1);
        launch->argv[0] = "dwm-broker";
        execv(BROKER, launch->argv);
    }
    _exit(127);
}

static pid_t fork_for(const launch_t *launch)
{
    errno = ENOMEM;
    return launch->failed || access(BROKER, X_OK) != 0 ? -1 : fork();
}

static void free_arguments(launch_t *launch)
{
    int error = errno;
    for (int i = 1; i <= launch->argc; i++)
        free(launch->argv[i]);
    errno = error;
}

pid_t launch_child(launch_t *launch, int listener, int lifeline)
{
    pid_t child = fork_for(launch);
    if (child == 0)
        become_broker(launch, listener, lifeline, STDIN_FILENO);
    free_arguments(launch);
    return child;
}

// By this sdwm run can tell whether its output still leads to srun, or a shell has sent it elsewhere.
static void name_stream(launch_t *launch, const char *key, int fd)
{
    struct stat stream;
    if (fstat(fd, &stream) == 0)
        launch_add(launch, "%s=" WIRE_STREAM_FORMAT, key, (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino);
}

int launch_detached(launch_t *launch, int listener, int lifeline)
{
    name_stream(launch, "stdout", STDOUT_FILENO);
    name_stream(launch, "stderr", STDERR_FILENO);
    // As the task's child, the broker would hang a program that waits for all its children.
    pid_t child = fork_for(launch);
    if (child == 0) {
        setsid();
        pid_t broker = fork();
        if (broker == 0)
            become_broker(launch, listener, lifeline, STDERR_FILENO);
        _exit(broker < 0);
    }
    free_arguments(launch);
    if (child < 0)
        return -1;
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    errno = EAGAIN;
    return status == 0 ? 0 : -1;
}
