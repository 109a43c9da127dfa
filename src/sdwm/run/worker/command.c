// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/command.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sdwm/client/common.h"
#include "sdwm/run/worker/signals.h"
#include "sdwm/run/worker/words.h"

enum {
    SCRIPT_FD = 3 // where a shell finds a command that is too long for an argument
};

// A shell runs a trap when the program that it waits for has ended. It is on the command's first line, so
// that the shell's messages count lines as the user does.
#define OUTLIVE_WARNINGS "trap 'case $? in 0);; *) exit;; esac' " SIGNALS_WARNING_NAMES "; "

void command_prepare(starter_t *starter, const caller_t *caller, const char *broker)
{
    environment_prepare(&starter->environment, caller, broker);
    starter->shell = caller->shell;
    starter->inheritance = caller->inheritance;
}

// `files` become descriptors 0 to SCRIPT_FD, where they are not -1. posix_spawn would first reset each
// signal, with 124 system calls, which is a tenth of a short command's cost. Returns an error number, or 0.
static int spawn(starter_t *starter, const char *program, char **words, const int *files, pid_t *child)
{
    volatile int error = 0;
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): only system calls
    // follow
    pid_t pid = vfork();
    if (pid == 0) {
        for (int fd = files[0] == STDIN_FILENO; fd <= SCRIPT_FD && files[fd] >= 0; fd++)
            if (dup2(files[fd], fd) < 0 || (files[fd] == fd && fcntl(fd, F_SETFD, 0) < 0))
                _exit(error = errno);
        setpgid(0, 0);
        caller_imitate(&starter->inheritance);
        if (starter->memory_bytes)
            setrlimit(RLIMIT_RSS, &(struct rlimit){starter->memory_bytes, starter->memory_bytes});
        execve(program, words, starter->environment.entries);
        _exit(error = errno);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if (pid < 0)
        return errno;
    if (error)
        waitpid(pid, NULL, 0);
    *child = pid;
    return error;
}

static int spawn_shell(starter_t *starter, char **words, const int *files, pid_t *child)
{
    char path[PATH_MAX];
    return words_find_program(starter->shell, path) ? spawn(starter, path, words, files, child) : ENOENT;
}

static int spawn_script(starter_t *starter, const char *command, int *files, pid_t *child)
{
    int script = files[SCRIPT_FD] = memfd_create("command", MFD_CLOEXEC);
    if (script < 0)
        return errno;
    char *words[] = {basename(starter->shell), "/proc/self/fd/3", NULL};
    int error = dprintf(script, "%s\n", command) < 0 ? errno : spawn_shell(starter, words, files, child);
    close(script);
    return error;
}

// Returns the next of these characters that is outside quotes, or NULL.
static const char *find_unquoted(const char *at, const char *characters)
{
    for (char quote = '\0'; *at; at++) {
        if (*at == '\\' && quote != '\'' && at[1])
            at++;
        else if (*at == quote)
            quote = '\0';
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else if (!quote && strchr(characters, *at))
            return at;
    }
    return NULL;
}

// Whether it has a pipe or a job in the background, whose death its shell would not notice.
static bool runs_programs_together(const char *command)
{
    for (const char *at = command; (at = find_unquoted(at, "|&")); at++) {
        bool redirects = (at > command && strchr("<>", at[-1])) || !strncmp(at, "&>", 2);
        if (at[1] == *at)
            at++;
        else if (!redirects)
            return true;
    }
    return false;
}

// Without the trap the shell dies of a warning, which cuts the command short. Shells other than dash become
// the program of a simple command, and then need none.
static bool shell_should_outlive(const char *shell, const char *command)
{
    bool always_stays = !strcmp(basename(shell), "dash") || !strcmp(basename(shell), "sh");
    return (always_stays || find_unquoted(command, "<>&|;(\n")) && !runs_programs_together(command);
}

static int spawn_through_shell(starter_t *starter, const char *command, int *files, pid_t *child)
{
    char *text;
    if (asprintf(&text, "%s%s", shell_should_outlive(starter->shell, command) ? OUTLIVE_WARNINGS : "",
                 command) < 0)
        return ENOMEM;
    int error =
        spawn_shell(starter, (char *[]){basename(starter->shell), "-c", "--", text, NULL}, files, child);
    if (error == E2BIG)
        error = spawn_script(starter, text, files, child);
    free(text);
    return error;
}

// What fails to start directly goes to the shell too, which runs scripts and words its usual complaint.
static int spawn_text(starter_t *starter, const char *command, int *files, pid_t *child)
{
    char path[PATH_MAX], **words = words_split(command);
    int error = words && words_find_program(*words, path) ? spawn(starter, path, words, files, child) : -1;
    free(words);
    return error ? spawn_through_shell(starter, command, files, child) : 0;
}

// As execvp does, it takes a file that is no program for a script.
static int spawn_words(starter_t *starter, bytes_t packed, const int *files, pid_t *child)
{
    char *text = (char *)packed.data, path[PATH_MAX];
    if (!*text || !words_find_program(text, path))
        return ENOENT;
    size_t count = 0;
    for (size_t at = 0; at < packed.size; at += strlen(text + at) + 1)
        count++;
    char **words = sdwm_need(calloc(count + 2, sizeof *words));
    for (size_t at = 0, i = 1; at < packed.size; at += strlen(text + at) + 1)
        words[i++] = text + at;
    int error = spawn(starter, path, words + 1, files, child);
    if (error == ENOEXEC) {
        words[0] = "sh";
        words[1] = path;
        error = spawn(starter, "/bin/sh", words, files, child);
    }
    free(words);
    return error;
}

int command_start(starter_t *starter, const assignment_t *assignment, const int streams[3], pid_t *child)
{
    const order_run_t *order = assignment->order;
    environment_name_command(&starter->environment, assignment);
    starter->memory_bytes = order->memory_bytes;
    int files[] = {streams[0], streams[1], streams[2], [SCRIPT_FD] = -1};

    // The search for its program goes by the command's variables, not the worker's.
    char **own = environ;
    environ = starter->environment.entries;
    int error = order->words.size ? spawn_words(starter, order->words, files, child)
                                  : spawn_text(starter, order->command, files, child);
    environ = own;
    return error;
}

// bash quotes the line in which it has found a syntax error.
size_t command_mend_errors(char *text, size_t size)
{
    static const char BEFORE[] = " 1: `", QUOTED[] = " 1: `" OUTLIVE_WARNINGS;
    char *found = memmem(text, size, QUOTED, strlen(QUOTED));
    if (!found)
        return size;
    const char *rest = found + strlen(QUOTED);
    memmove(found + strlen(BEFORE), rest, text + size - rest);
    return size - strlen(OUTLIVE_WARNINGS);
}
