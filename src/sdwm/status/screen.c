// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/status/screen.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "common/printable.h"

enum {
    LINE_BYTES = 4096
};

static const char CUT[] = "...";

static size_t colour_length(const char *text)
{
    if (strncmp(text, "\033[", 2) != 0)
        return 0;
    size_t length = 2 + strspn(text + 2, "0123456789;:");
    return text[length] == 'm' || text[length] == 'K' ? length + 1 : 0;
}

static void clean(char *line)
{
    char *to = line;
    for (const char *from = line; *from;) {
        size_t skipped = colour_length(from), length = wire_printable_length(from);
        if (length)
            to = (char *)memmove(to, from, length) + length;
        else if (!skipped)
            *to++ = strchr("\t\n", *from) ? ' ' : '?';
        from += length ? length : skipped ? skipped : 1;
    }
    *to = '\0';
}

// The bytes that fit. All wide characters have three bytes or more, and the terminal's locale is unknown, so
// each such counts as wide.
static size_t fitting_bytes(const char *line, unsigned columns)
{
    size_t size = 0;
    for (size_t length; (length = wire_printable_length(line + size)) && columns > (length > 2);
         size += length)
        columns -= length > 2 ? 2 : 1;
    return size;
}

void screen_line(screen_t *screen, const char *format, ...)
{
    if (screen->rows == 0)
        return;
    screen->rows--;
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    clean(line);
    size_t size = fitting_bytes(line, screen->columns ? screen->columns : UINT_MAX);
    bool is_marked = line[size] && screen->columns > strlen(CUT);
    if (is_marked)
        size = fitting_bytes(line, screen->columns - strlen(CUT));
    fprintf(screen->out, "%.*s%s%s", (int)size, line, is_marked ? CUT : "", screen->line_end);
}

unsigned screen_last_lines(const char *text, screen_span_t *lines, unsigned most)
{
    unsigned count = 0;
    for (const char *end = text + strlen(text); count < most;) {
        while (end > text && strchr(" \t\r\n", end[-1]))
            end--;
        if (end == text)
            break;
        const char *start = end;
        while (start > text && !strchr("\r\n", start[-1]))
            start--;
        lines[count++] = (screen_span_t){start, (int)(end - start)};
        for (end = start; end > text && end[-1] != '\n';)
            end--;
    }
    return count;
}
