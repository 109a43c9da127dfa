// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/words.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define PLAIN BLANKS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"

// Keywords and built-in commands. Some are programs too, but behave differently as such.
static bool belongs_to_shell(const char *word)
{
    static const char *const names[] = {
        ".",      ":",     "alias",    "bg",      "break",  "case",  "cd",       "command", "continue",
        "do",     "done",  "echo",     "elif",    "else",   "esac",  "eval",     "exec",    "exit",
        "export", "fc",    "fg",       "fi",      "for",    "if",    "getopts",  "hash",    "jobs",
        "kill",   "local", "printf",   "pwd",     "read",   "set",   "readonly", "return",  "shift",
        "source", "test",  "then",     "time",    "times",  "trap",  "type",     "ulimit",  "umask",
        "unset",  "until", "function", "unalias", "select", "while", "wait",
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(word, names[i]) == 0)
            return true;
    return strchr(word, '=');
}

char **words_split(const char *command)
{
    size_t size = strlen(command);
    if (strspn(command, PLAIN) < size)
        return NULL;
    size_t most = size / 2 + 2;
    char **words = malloc(most * sizeof *words + size + 1);
    if (!words)
        return NULL;
    char *rest, *text = memcpy(words + most, command, size + 1);
    for (size_t i = 0; (words[i] = strtok_r(text, BLANKS, &rest)); i++)
        text = NULL;
    if (words[0] && !belongs_to_shell(words[0]))
        return words;
    free(words);
    return NULL;
}
