// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/defaults.h"

#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"

#define BLANKS " \t\r\n"

// Returns what follows the word, or NULL.
static const char *copy_word(const char *from, char **to)
{
    char quote = '\0';
    for (; *from && (quote || !strchr(BLANKS, *from)); from++) {
        if (*from == '\\' && from[1] && (!quote || (quote == '"' && strchr("\"\\$`", from[1]))))
            *(*to)++ = *++from;
        else if (*from == quote)
            quote = '\0';
        else if (!quote && (*from == '\'' || *from == '"'))
            quote = *from;
        else
            *(*to)++ = *from;
    }
    *(*to)++ = '\0';
    return quote ? NULL : from;
}

char **defaults_split(const char *text, int *count)
{
    size_t size = strlen(text), most = size / 2 + 3;
    char **words = sdwm_need(calloc(1, most * sizeof *words + size + 1));
    char *next = (char *)(words + most);
    words[0] = "PARALLEL";
    for (*count = 1; text && *(text += strspn(text, BLANKS)); text = copy_word(text, &next))
        words[(*count)++] = next;
    if (text)
        return words;
    free((void *)words);
    return NULL;
}
