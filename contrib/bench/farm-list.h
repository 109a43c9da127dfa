// SPDX-License-Identifier: MIT
// What the peers of sdwm run share: a list of commands, each a program and one argument.
#ifndef FARM_LIST_H
#define FARM_LIST_H

#include <err.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>

enum {
    MAX_COMMANDS = 1000
};

static char commands[MAX_COMMANDS][2][32];
extern char **environ;

static inline int list_read(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        err(1, "%s", path);
    int count = 0;
    while (count < MAX_COMMANDS && fscanf(file, "%31s %31s", commands[count][0], commands[count][1]) == 2)
        count++;
    fclose(file);
    return count;
}

static inline void list_start(int number)
{
    pid_t child;
    char *words[] = {commands[number][0], commands[number][1], NULL};
    if (posix_spawn(&child, *words, NULL, NULL, words, environ) != 0)
        errx(1, "cannot start %s", *words);
}

// Returns whether the command has ended; `options` is for waitpid.
static inline bool list_await(int options)
{
    int status = 0;
    pid_t ended = waitpid(-1, &status, options);
    if (ended < 0 || status != 0)
        errx(1, "a command failed");
    return ended > 0;
}

#endif
