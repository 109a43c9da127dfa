// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/child.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/process.h"
#include "sdwm/client/common.h"
#include "sdwm/run/start/shell.h"
#include "sdwm/run/worker/fence.h"
#include "sdwm/run/worker/leftovers.h"

// After this, what a command that was cut short has left is like any process in the background.
static const double SAVING_S = 20;

enum {
    CANNOT_START = 126
};

// This process keeps the pipes' other ends open, so a command that prints nothing wakes it just once.
void child_start(child_t *child, starter_t *starter, const char *command, uint64_t number, uint32_t slot)
{
    if (pipe2(child->pipes[STREAM_OUT], O_CLOEXEC) != 0 || pipe2(child->pipes[STREAM_ERR], O_CLOEXEC) != 0)
        sdwm_die("cannot make a pipe: %m");
    child->stray_count = child->has_strays ? guard_list_children(child->strays) : 0;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    child->ending = (ending_t){.started_s = now.tv_sec + now.tv_nsec * 1e-9};
    child->began_s = clock_now_s();
    child->kill_s = INFINITY;
    child->warned_by = 0;
    child->told_of_signal = false;
    int outputs[STREAMS] = {child->pipes[STREAM_OUT][1], child->pipes[STREAM_ERR][1]};
    int error = command_start(starter, command, number, slot, outputs, &child->pid);
    child->pid = child->group = error ? 0 : child->pid;
    if (error) {
        dprintf(outputs[STREAM_ERR], "sdwm: cannot start %.256s: %s\n", starter->shell, strerror(error));
        child->ending.exit_status = CANNOT_START;
    } else {
        fence_bind_group(child->group);
    }
}

static double seconds_of(struct timeval time)
{
    return time.tv_sec + time.tv_usec * 1e-6;
}

void child_reap(child_t *child)
{
    pid_t ended;
    struct rusage used;
    for (int status; (ended = wait4(-1, &status, WNOHANG, &used)) > 0;) {
        if (ended != child->pid)
            continue;
        child->pid = 0;
        child->ending.run_s = clock_now_s() - child->began_s;
        child->ending.cpu_s = seconds_of(used.ru_utime) + seconds_of(used.ru_stime);
        child->ending.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
        child->ending.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        if (child->warned_by && status != 0 && !child_is_being_ended(child))
            child->ending.cut_by = child->warned_by;
    }
    child->has_strays = ended == 0;
}

// One that has ended by now may have exited 0 only because it was told to, or without knowing that its child
// was killed.
void child_note_warning(child_t *child, int signal)
{
    child_reap(child);
    child->warned_by = signal;
    if (!child->pid || (signal != SIGURG && !process_outlived(child->pid, signal, shell_is_like_sh)))
        child->ending.cut_by = signal;
}

void child_warn(child_t *child, int signal)
{
    child_reap(child);
    if (child->pid && kill(-child->group, signal) == 0)
        child_note_warning(child, signal);
}

bool child_is_being_ended(const child_t *child)
{
    return child->kill_s < INFINITY;
}

void child_end(child_t *child, double grace_s)
{
    if (!child_is_being_ended(child) && child->group)
        kill(-child->group, SIGTERM);
    child->kill_s = fmin(child->kill_s, clock_now_s() + grace_s);
}

bool child_is_running(const child_t *child)
{
    bool may_be_saving =
        child->ending.cut_by && clock_now_s() < child->began_s + child->ending.run_s + SAVING_S;
    bool awaits_group = child->group && (may_be_saving || child_is_being_ended(child));
    return child->pid || (awaits_group && kill(-child->group, 0) == 0);
}

static bool is_stray(pid_t process, const void *context)
{
    const child_t *child = context;
    for (size_t i = 0; i < child->stray_count; i++)
        if (child->strays[i] == process)
            return true;
    return leftovers_have_group(getpgid(process)) || environment_is_of_earlier_command(process);
}

bool child_is_over(child_t *child)
{
    if (child_is_running(child) && clock_now_s() < child->kill_s)
        return false;
    if (!child_is_being_ended(child))
        return true;
    guard_kill_descendants(is_stray, child);
    child->pid = 0;
    child->ending.run_s = clock_now_s() - child->began_s;
    child->ending.exit_status = ENDING_TIMED_OUT;
    child->ending.signal = SIGTERM;
    return true;
}

size_t child_read(child_t *child, int stream, replies_t *replies)
{
    char data[64 << 10];
    ssize_t size = read(child->pipes[stream][0], data, sizeof data);
    if (size < 0)
        sdwm_die("cannot read a command's output: %m");
    for (const char **word = (const char *[]){"Terminated", "Killed", NULL}; stream == STREAM_ERR && *word;
         word++)
        child->told_of_signal |= memmem(data, size, *word, strlen(*word)) != NULL;
    size_t kept = stream == STREAM_ERR ? command_mend_errors(data, size) : (size_t)size;
    replies_add(replies, MSG(reply_output, stream, {data, kept}));
    return size;
}

size_t child_unread_bytes(const child_t *child, int stream)
{
    int size = 0;
    ioctl(child->pipes[stream][0], FIONREAD, &size);
    return size;
}

void child_close(child_t *child, reactor_t *reactor)
{
    if (child->has_strays)
        fence_bind_group(0);
    for (int stream = 0; stream < STREAMS; stream++) {
        close(child->pipes[stream][1]);
        if (child->has_strays)
            leftovers_keep_pipe(reactor, child->pipes[stream][0]);
        else
            close(child->pipes[stream][0]);
    }
}
