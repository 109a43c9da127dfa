// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/child.h"

#include <errno.h>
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
#include "common/command.h"
#include "common/printable.h"
#include "common/process.h"
#include "sdwm/client/common.h"
#include "sdwm/run/start/shell.h"
#include "sdwm/run/worker/fence.h"
#include "sdwm/run/worker/leftovers.h"

// After this, what a command that was cut short has left is like any process in the background.
static const double SAVING_S = 20;

// Its peak is of no interest to anybody before this.
static const double QUIET_S = 1;

enum {
    CANNOT_START = 126,
    NOT_FOUND = 127,
    CANNOT_ENTER = 255,
};

static int output_of(const child_t *child, int stream)
{
    return child->files.outputs[stream] >= 0 ? child->files.outputs[stream] : child->pipes[stream][1];
}

// For a program that is not found.
static const char *hint_for(const char *program)
{
    if (access(program, F_OK) == 0)
        return strchr(program, '/') ? "; check its #! line, which may end in CRLF"
                                    : "; put ./ before its name";
    if (strpbrk(program, " |;<>&"))
        return "; no shell reads the command, so write sh -c before it";
    return strchr(program, '=') ? "; to set a variable, write env before it" : "";
}

static void launch(child_t *child, starter_t *starter, const assignment_t *assignment, int input)
{
    const order_run_t *order = assignment->order;
    child->pid = child->group = 0;
    if (!files_open(&child->files, order, starter->inheritance.umask)) {
        dprintf(output_of(child, STREAM_ERR), "sdwm: %s\n", child->files.error);
        child->ending.exit_status = CANNOT_ENTER;
        return;
    }
    pid_t pid;
    int streams[] = {input, output_of(child, STREAM_OUT),
                     output_of(child, order->joins_streams ? STREAM_OUT : STREAM_ERR)};
    int error = command_start(starter, assignment, streams, &pid);
    if (!error) {
        child->pid = child->group = pid;
        fence_bind_group(child->group);
        return;
    }
    const char *program = order->words.size ? order->words.data : starter->shell;
    dprintf(output_of(child, STREAM_ERR), "sdwm: cannot start %.256s: %s%s\n", program, strerror(error),
            order->words.size && error == ENOENT ? hint_for(program) : "");
    child->ending.exit_status = order->words.size && error == ENOENT ? NOT_FOUND : CANNOT_START;
}

static void note_command(child_t *child, const order_run_t *order)
{
    if (!order->memory_bytes)
        return;
    if (order->words.size)
        wire_command_join(order->words.data, order->words.size, child->brief, sizeof child->brief);
    else
        snprintf(child->brief, sizeof child->brief, "%s", order->command);
    wire_make_printable(child->brief);
}

// This process keeps the pipes' other ends open, so a command that prints nothing wakes it just once.
void child_start(child_t *child, starter_t *starter, const assignment_t *assignment, int input)
{
    if (pipe2(child->pipes[STREAM_OUT], O_CLOEXEC) != 0 || pipe2(child->pipes[STREAM_ERR], O_CLOEXEC) != 0)
        sdwm_die("cannot make a pipe: %m");
    child->stray_count = child->has_strays ? guard_list_children(child->strays) : 0;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    child->ending = (ending_t){.started_s = now.tv_sec + now.tv_nsec * 1e-9};
    child->is_open = true;
    child->began_s = clock_now_s();
    child->kill_s = INFINITY;
    child->warned_by = 0;
    child->told_of_signal = child->was_signalled = false;
    child->peak = peak_begin(assignment->order->memory_bytes);
    child->told_peak_bytes = 0;
    note_command(child, assignment->order);
    launch(child, starter, assignment, input);
    files_leave_folder(&child->files);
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
        peak_note_usage(&child->peak, &used);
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

void child_signal(child_t *child, int signal)
{
    child_reap(child);
    if (child->pid && kill(-child->group, signal) == 0)
        child->was_signalled = true;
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

bool child_is_stray(pid_t process, const void *context)
{
    const child_t *child = context;
    if (!child->is_open)
        return true;
    for (size_t i = 0; i < child->stray_count; i++)
        if (child->strays[i] == process)
            return true;
    return leftovers_have_group(getpgid(process)) || environment_is_of_earlier_command(process);
}

static void end_for_memory(child_t *child, replies_t *replies)
{
    char text[320];
    int size = snprintf(
        text, sizeof text,
        "sdwm: killed the command, since it uses %.0f MiB and its --mem is %.0f MiB; ask for more: %s\n",
        ceil(ldexp(child->peak.over_bytes, -20)), ldexp(child->peak.limit_bytes, -20), child->brief);
    if (child->files.outputs[STREAM_ERR] >= 0)
        dprintf(child->files.outputs[STREAM_ERR], "%s", text);
    else
        replies_add(replies, MSG(reply_output, STREAM_ERR, {text, size}));
    child->ending.is_over_memory = true;
    kill(-child->group, SIGKILL);
    child_end(child, 0);
}

// Its orphans have become the worker's children.
void child_check_memory(child_t *child, replies_t *replies)
{
    pid_t roots[GUARD_MAX_CHILDREN];
    size_t count = 0;
    for (size_t all = guard_list_children(roots), i = 0; i < all; i++)
        if (roots[i] == child->pid || !child_is_stray(roots[i], child))
            roots[count++] = roots[i];
    if (count == 0 && child->pid)
        roots[count++] = child->pid;
    bool is_over = peak_sample(&child->peak, roots, count);
    if (is_over && child->pid && !child_is_being_ended(child))
        end_for_memory(child, replies);
    if (clock_now_s() < child->began_s + QUIET_S ||
        child->peak.bytes <= child->told_peak_bytes + child->told_peak_bytes / 8)
        return;
    child->told_peak_bytes = child->peak.bytes;
    replies_add(replies, MSG(reply_peak, child->peak.bytes));
}

bool child_is_over(child_t *child)
{
    child->ending.peak_bytes = child->peak.bytes;
    if (child_is_running(child) && clock_now_s() < child->kill_s)
        return false;
    if (!child_is_being_ended(child))
        return true;
    guard_kill_descendants(child_is_stray, child);
    child->pid = 0;
    child->ending.run_s = clock_now_s() - child->began_s;
    child->ending.exit_status = child->ending.is_over_memory ? 0 : ENDING_TIMED_OUT;
    child->ending.signal = child->ending.is_over_memory ? SIGKILL : SIGTERM;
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
    child->is_open = false;
    files_close(&child->files);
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
