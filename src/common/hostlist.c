// SPDX-License-Identifier: MIT
#include "common/hostlist.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DIGITS = 9,
    CLOSING_BYTES = sizeof "[],...",
};

static bool append(wire_hostlist_t *list, const char *separator, const char *text, int length)
{
    list->full |= list->length + strlen(separator) + length + CLOSING_BYTES > sizeof list->text;
    if (!list->full)
        list->length += sprintf(list->text + list->length, "%s%.*s", separator, length, text);
    return !list->full;
}

static void end_range(wire_hostlist_t *list)
{
    char range[48];
    int length = sprintf(range, "%0*lu", list->width, list->first);
    if (list->last > list->first)
        length += sprintf(range + length, "-%0*lu", list->width, list->last);
    if (append(list, list->ranges ? "," : "", range, length))
        list->ranges += 1 + (list->last > list->first);
}

static void end_prefix(wire_hostlist_t *list)
{
    if (list->prefix)
        end_range(list);
    if (list->ranges > 1) {
        char *numbers = list->text + list->bracket;
        memmove(numbers + 1, numbers, list->length - list->bracket);
        *numbers = '[';
        list->length += 2;
        memcpy(list->text + list->length - 1, "]", 2);
    }
    list->prefix = NULL;
    list->ranges = 0;
}

void wire_hostlist_add(wire_hostlist_t *list, const char *name)
{
    if (list->full)
        return;
    int length = strlen(name), digits = 0;
    while (digits < length && digits < MAX_DIGITS && (unsigned)(name[length - digits - 1] - '0') < 10)
        digits++;
    length -= digits;
    unsigned long number = strtoul(name + length, NULL, 10);

    if (digits && list->prefix && length == list->prefix_length && !memcmp(name, list->prefix, length)) {
        bool same_padding = digits == list->width || (digits > list->width && name[length] != '0');
        if (same_padding && number == list->last + 1) {
            list->last = number;
            return;
        }
        end_range(list);
    } else {
        end_prefix(list);
        if (append(list, list->length ? "," : "", name, length) && digits)
            list->prefix = name;
        list->prefix_length = length;
        list->bracket = list->length;
    }
    list->first = list->last = number;
    list->width = digits;
}

const char *wire_hostlist_finish(wire_hostlist_t *list)
{
    end_prefix(list);
    if (list->full)
        memcpy(list->text + list->length, "...", sizeof "...");
    return list->text;
}
