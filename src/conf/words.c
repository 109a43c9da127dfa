// SPDX-License-Identifier: GPL-2.0-or-later
#include "conf/words.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_RANGE = 65536 // libslurm's limit
};
static const char SPACE[] = " \t\r\n";

bool conf_cut_whole(const char **text, unsigned long *number)
{
    char *end;
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoul(*text, &end, 10);
    *text = end;
    return *number < ULONG_MAX;
}

// Counts the numbers in the bracket that `*text` opens, and moves to its end. Returns NAN if it is malformed.
static double count_bracket(const char **text)
{
    double count = 0;
    do {
        unsigned long first, last;
        ++*text;
        if (!conf_cut_whole(text, &first))
            return NAN;
        last = first;
        if (**text == '-') {
            ++*text;
            if (!conf_cut_whole(text, &last) || last < first || last - first >= MAX_RANGE)
                return NAN;
        }
        count += last - first + 1;
    } while (**text == ',');
    return **text == ']' ? count : NAN;
}

double conf_count_names(const char *text)
{
    // A misplaced quote would become a name; so would a word processor's quotes and dashes, from U+2000 on.
    if (strpbrk(text, "=\"'") || strstr(text, "\xe2\x80"))
        return NAN;
    double total = 0;
    while (*(text += strspn(text, ", \t"))) {
        double count = 1;
        for (; *text && !strchr(", \t", *text); text++) {
            count *= *text == '[' ? count_bracket(&text) : *text == ']' ? NAN : 1;
            if (isnan(count))
                return NAN;
        }
        total += count;
    }
    return total;
}

// Cuts a value, which may be in double quotes, off `*rest`. Returns NULL if a quote is left open.
static char *cut_value(char **rest)
{
    char *value = *rest + strspn(*rest, SPACE);
    // After "Port= ", a Key=Value is the next setting.
    if (value > *rest && isalpha((unsigned char)*value) && value[strcspn(value, "= \t")] == '=') {
        *rest = value;
        value[-1] = '\0';
        return value - 1;
    }
    bool quoted = *value == '"';
    value += quoted;
    char *end = value + strcspn(value, quoted ? "\"" : SPACE);
    *rest = end + (*end != '\0');
    if (quoted && !*end)
        return NULL;
    *end = '\0';
    return value;
}

void conf_each_setting(conf_t *conf, char *line, const char *path, unsigned number, conf_set_f *set,
                       void *context)
{
    while (*(line += strspn(line, SPACE))) {
        char *key = line, *key_end = key + strcspn(key, "= \t\r\n");
        line = key_end + strspn(key_end, SPACE);
        bool has_value = *line == '=';
        line += has_value;
        *key_end = '\0';
        const char *value = has_value ? cut_value(&line) : NULL;
        if (!value) {
            conf_mistake(conf, path, number, "\"%.64s\" %s; ignoring the rest of the line", key,
                         has_value ? "lacks its closing quote" : "is not Key=Value");
            return;
        }
        const char *valid = set(context, key, value);
        if (valid)
            conf_mistake(conf, path, number, "ignoring %.32s=%.64s: it needs %s", key, value, valid);
    }
}
