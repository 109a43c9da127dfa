// SPDX-License-Identifier: GPL-2.0-or-later
#include "conf/words.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_RANGE = 65536, // libslurm's limit
    MAX_NAME_BYTES = 255,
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

// Moves past one sign and the number after it. `*digits` keeps the greatest length.
static bool cut_next_number(const char **text, unsigned long *number, size_t *digits)
{
    size_t length = strspn(++*text, "0123456789");
    *digits = length > *digits ? length : *digits;
    return conf_cut_whole(text, number);
}

// Counts the numbers in the bracket that `*text` opens, moves to its end, and gives the length of the
// longest. Returns NAN if it is malformed.
static double count_bracket(const char **text, size_t *digits)
{
    double count = 0;
    do {
        unsigned long first, last;
        if (!cut_next_number(text, &first, digits))
            return NAN;
        last = first;
        if (**text == '-') {
            if (!cut_next_number(text, &last, digits) || last < first || last - first >= MAX_RANGE)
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
        for (size_t name_bytes = 0; *text && !strchr(", \t", *text); text++) {
            size_t bytes = 1;
            count *= *text == '[' ? count_bracket(&text, &bytes) : *text == ']' ? NAN : 1;
            if (isnan(count) || (name_bytes += bytes) > MAX_NAME_BYTES)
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
