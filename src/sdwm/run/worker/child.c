// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/child.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "sdwm/run/run.h"

enum {
    CANNOT_START = 126,
    KILL_LOOK_MS = 10,
};

// This process keeps the pipes' other ends open, so a command that prints nothing wakes it just once.
void child_start(child_t *child, starter_t *starter, const char *command, uint64_t number, uint32_t slot)
{
    if (pipe2(child->pipes[STREAM_OUT], O_CLOEXEC) != 0 || pipe2(child->pipes[STREAM_ERR], O_CLOEXEC) != 0)
        run_die("cannot make a pipe: %m");
    child->stray_count = child->has_strays ? guard_list_children(child->strays) : 0;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    child->ending = (ending_t){.started_s = now.tv_sec + now.tv_nsec * 1e-9};
    child->began_s = run_now_s();
    child->told_of_signal = false;
    int outputs[STREAMS] = {child->pipes[STREAM_OUT][1], child->pipes[STREAM_ERR][1]};
    int error = command_start(starter, command, number, slot, outputs, &child->pid);
    if (error) {
        dprintf(outputs[STREAM_ERR], "sdwm: cannot start %.256s: %s\n", starter->shell, strerror(error));
        child->pid = 0;
        child->ending.exit_status = CANNOT_START;
    }
}

void child_reap(child_t *child)
{
    pid_t ended;
    for (int status; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended != child->pid)
            continue;
        child->pid = 0;
        child->ending.run_s = run_now_s() - child->began_s;
        child->ending.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
        child->ending.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    }
    child->has_strays = ended == 0;
}

void child_kill(child_t *child, double grace_s)
{
    pid_t group = child->pid;
    if (!group)
        return;
    kill(-group, SIGTERM);
    for (double end_s = run_now_s() + grace_s; kill(-group, 0) == 0 && run_now_s() < end_s; child_reap(child))
        poll(NULL, 0, KILL_LOOK_MS);
    guard_kill_descendants(child->strays, child->stray_count);
    child->pid = 0;
    child->ending =
        (ending_t){child->ending.started_s, run_now_s() - child->began_s, MAIL_TIMED_OUT, SIGTERM};
}

size_t child_read(child_t *child, int stream, wire_writer_t *mail)
{
    char data[64 << 10];
    ssize_t size = read(child->pipes[stream][0], data, sizeof data);
    if (size < 0)
        run_die("cannot read a command's output: %m");
    for (const char **word = (const char *[]){"Terminated", "Killed", NULL}; stream == STREAM_ERR && *word;
         word++)
        child->told_of_signal |= memmem(data, size, *word, strlen(*word)) != NULL;
    wire_put_u8(mail, MAIL_OUTPUT);
    wire_put_u8(mail, stream);
    wire_put_bytes(mail, data, size);
    return size;
}

size_t child_unread_bytes(const child_t *child, int stream)
{
    int size = 0;
    ioctl(child->pipes[stream][0], FIONREAD, &size);
    return size;
}

void child_close(child_t *child)
{
    for (int stream = 0; stream < STREAMS; stream++) {
        close(child->pipes[stream][0]);
        close(child->pipes[stream][1]);
    }
}
