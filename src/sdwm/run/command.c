// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libdwm/dwm.h"
#include "sdwm/run/run.h"
#include "sdwm/run/words.h"

#define SHELL "/bin/sh"

enum {
    SCRIPT_FD = 3, // where a shell finds a command that is too long for an argument
    CANNOT_START = W_EXITCODE(126, 0),
};

// A command is not a rank of this step, and must not take the task's place with PMIx or the broker.
static bool is_the_tasks_own(const char *variable)
{
    static const char *const prefixes[] = {"PMIX_", "PMI_", "SLURM_PMIX", "DWM_BROKER="};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(variable, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static char **commands_environment(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **copy = calloc(count + 1, sizeof *copy);
    if (!copy)
        run_die("copy the environment");
    for (size_t from = 0, to = 0; from < count; from++)
        if (!is_the_tasks_own(environ[from]))
            copy[to++] = environ[from];
    return copy;
}

void slot_open(slot_t *slot)
{
    slot->environment = commands_environment();

    sigset_t child, before;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, &before);
    slot->exits = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    if (slot->exits < 0)
        run_die("watch for commands that end");
    posix_spawnattr_init(&slot->attributes);
    posix_spawnattr_setsigmask(&slot->attributes, &before);
    posix_spawnattr_setpgroup(&slot->attributes, 0);
    posix_spawnattr_setflags(&slot->attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
}

void slot_close(slot_t *slot)
{
    close(slot->exits);
    posix_spawnattr_destroy(&slot->attributes);
    free(slot->environment);
}

static int spawn_script(slot_t *slot, const char *command, posix_spawn_file_actions_t *actions, pid_t *child)
{
    int script = memfd_create("command", MFD_CLOEXEC);
    if (script < 0)
        return errno;
    int error = dprintf(script, "%s\n", command) < 0 ? errno : 0;
    if (!error)
        error = posix_spawn_file_actions_adddup2(actions, script, SCRIPT_FD);
    if (!error)
        error = posix_spawn(child, SHELL, actions, &slot->attributes,
                            (char *[]){"sh", "/proc/self/fd/3", NULL}, slot->environment);
    close(script);
    return error;
}

// Returns 0 or an error number.
static int spawn(slot_t *slot, const char *command, int pipes[OUTPUT_STREAMS][2], pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if ((errno = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)) ||
        (errno = posix_spawn_file_actions_adddup2(&actions, pipes[OUTPUT_OUT][1], STDOUT_FILENO)) ||
        (errno = posix_spawn_file_actions_adddup2(&actions, pipes[OUTPUT_ERR][1], STDERR_FILENO)))
        run_die("prepare a command");

    // What fails to start directly goes to the shell too, which runs scripts and words its usual complaint.
    char **words = words_split(command);
    int error =
        words ? posix_spawnp(child, words[0], &actions, &slot->attributes, words, slot->environment) : -1;
    free(words);
    if (error)
        error = posix_spawn(child, SHELL, &actions, &slot->attributes,
                            (char *[]){"sh", "-c", "--", (char *)command, NULL}, slot->environment);
    if (error == E2BIG)
        error = spawn_script(slot, command, &actions, child);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

// Returns the bytes moved.
static ssize_t forward(int fd, output_stream_t stream, output_sender_t *output)
{
    char data[OUTPUT_CHUNK_BYTES];
    ssize_t size = read(fd, data, sizeof data);
    if (size < 0)
        run_die("read a command's output");
    output_add(output, stream, data, size);
    return size;
}

static bool has_ended(const slot_t *slot, pid_t child, int *status)
{
    struct signalfd_siginfo signal;
    if (read(slot->exits, &signal, sizeof signal) <= 0)
        return false;
    // The others are adopted orphans.
    for (pid_t ended; (ended = waitpid(-1, status, WNOHANG)) > 0;)
        if (ended == child)
            return true;
    return false;
}

// This process keeps the pipes' other ends open, so a command that prints nothing wakes it just once.
static int attend(const slot_t *slot, pid_t child, int pipes[OUTPUT_STREAMS][2], output_sender_t *output)
{
    enum {
        EXITS = OUTPUT_STREAMS,
        BROKER,
        COUNT
    };
    struct pollfd watched[COUNT] = {
        [OUTPUT_OUT] = {pipes[OUTPUT_OUT][0], POLLIN, 0},
        [OUTPUT_ERR] = {pipes[OUTPUT_ERR][0], POLLIN, 0},
        [EXITS] = {slot->exits, POLLIN, 0},
        [BROKER] = {dwm_fd(), POLLIN, 0},
    };
    int status;
    do {
        while (poll(watched, COUNT, -1) < 0)
            if (errno != EINTR)
                run_die("wait for a command");
        for (int stream = 0; stream < OUTPUT_STREAMS; stream++)
            if (watched[stream].revents)
                forward(watched[stream].fd, stream, output);
        if (watched[BROKER].revents)
            dwm_progress();
    } while (!watched[EXITS].revents || !has_ended(slot, child, &status));

    // Only what is there by now: a process left in the background could write for ever.
    for (int stream = 0; stream < OUTPUT_STREAMS; stream++) {
        int left = 0;
        ioctl(watched[stream].fd, FIONREAD, &left);
        while (left > 0)
            left -= forward(watched[stream].fd, stream, output);
    }
    return status;
}

int command_run(slot_t *slot, const char *command, output_sender_t *output)
{
    int pipes[OUTPUT_STREAMS][2];
    if (pipe2(pipes[OUTPUT_OUT], O_CLOEXEC) != 0 || pipe2(pipes[OUTPUT_ERR], O_CLOEXEC) != 0)
        run_die("make a pipe");
    pid_t child = -1;
    int status = CANNOT_START, error = spawn(slot, command, pipes, &child);
    if (error) {
        char text[128];
        snprintf(text, sizeof text, "sdwm: cannot start %s: %s\n", SHELL, strerror(error));
        output_add(output, OUTPUT_ERR, text, strlen(text));
    } else {
        status = attend(slot, child, pipes, output);
    }
    for (int stream = 0; stream < OUTPUT_STREAMS; stream++) {
        close(pipes[stream][0]);
        close(pipes[stream][1]);
    }
    return status;
}
