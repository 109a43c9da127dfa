// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/words.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t"
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"

// Keywords, built-in commands and exported functions. Some are programs too, but behave differently as such.
static bool belongs_to_shell(const char *word)
{
    static const char NAMES[] = " . : alias bg break builtin case cd command continue coproc declare do done "
                                "echo elif else enable esac eval"
                                " exec exit export fc fg fi for function getopts hash help if jobs kill let "
                                "local printf pwd read readonly"
                                " return select set shift source test then time times trap type typeset "
                                "ulimit umask unalias unset until"
                                " wait while ";
    char spaced[NAME_MAX + 16], function[NAME_MAX + 16];
    snprintf(spaced, sizeof spaced, " %s ", word);
    snprintf(function, sizeof function, "BASH_FUNC_%s%%%%", word);
    return strstr(NAMES, spaced) || getenv(function) || strchr(word, '=');
}

bool words_find_program(const char *word, char path[PATH_MAX])
{
    if (strchr(word, '/'))
        return snprintf(path, PATH_MAX, "%s", word) < PATH_MAX;
    const char *at = getenv("PATH");
    while (at) {
        int size = strcspn(at, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", size, at, size ? "/" : "", word);
        if (access(path, X_OK) == 0)
            return true;
        at = at[size] ? at + size + 1 : NULL;
    }
    return false;
}

bool words_is_command(const char *word)
{
    char path[PATH_MAX];
    return belongs_to_shell(word) || (!strchr(word, '/') && words_find_program(word, path));
}

// Copies one word less its single quotes, and returns what follows it; NULL if it needs a shell.
static const char *copy_word(const char *from, char **to)
{
    // zsh expands a leading =.
    for (bool is_first = true; *from && !strchr(BLANKS, *from); is_first = false) {
        size_t quotes = *from == '\'', size = quotes ? strcspn(from + 1, "'") : strspn(from, PLAIN);
        if (quotes ? !from[size + 1] : size == 0 || (is_first && *from == '='))
            return NULL;
        *to = mempcpy(*to, from + quotes, size);
        from += size + 2 * quotes;
    }
    *(*to)++ = '\0';
    return from;
}

char **words_split(const char *command)
{
    size_t size = strlen(command), most = size / 2 + 2, count = 0;
    char **words = malloc(most * sizeof *words + size + 1);
    if (!words)
        return NULL;
    char *text = (char *)(words + most);
    const char *at = command;
    while (at && *(at += strspn(at, BLANKS))) {
        words[count++] = text;
        at = copy_word(at, &text);
    }
    words[count] = NULL;
    // bash reads that file before each command, and it may set variables or define a function of any name.
    const char *start_file = getenv("BASH_ENV");
    if (at && count > 0 && !belongs_to_shell(words[0]) && !(start_file && *start_file))
        return words;
    free(words);
    return NULL;
}
