// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sdwm/client/common.h"

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

enum {
    MARK_BYTES = sizeof BYTE_ORDER_MARK - 1,
    READ_BYTES = 64 << 10,
};

struct lines {
    source_t source;
    int fd, delimiter;
    char buffer[READ_BYTES];
    size_t start, end;
    bool at_end, after_cr;
    wire_writer_t text; // of the line so far
    uint64_t count;
    char *kept[LINES_KEPT];
};

lines_t *lines_open(const source_t *source, int delimiter)
{
    lines_t *lines = sdwm_need(calloc(1, sizeof *lines));
    lines->source = *source;
    lines->delimiter = delimiter;
    if (source->path && strcmp(source->path, "-") != 0)
        lines->fd = open(source->path, O_RDONLY | O_CLOEXEC);
    if (lines->fd < 0)
        sdwm_die("cannot read %s: %m", source->path);
    return lines;
}

void lines_close(lines_t *lines)
{
    if (lines->fd != STDIN_FILENO)
        close(lines->fd);
    for (size_t i = 0; i < LINES_KEPT; i++)
        free(lines->kept[i]);
    wire_writer_free(&lines->text);
    free(lines);
}

int lines_fd(const lines_t *lines)
{
    return lines->fd;
}

const char *lines_name(const lines_t *lines)
{
    const char *path = lines->source.path;
    return !path ? "arguments" : strcmp(path, "-") ? path : "standard input";
}

static rows_status_t fill(lines_t *lines)
{
    if (poll(&(struct pollfd){.fd = lines->fd, .events = POLLIN}, 1, 0) <= 0)
        return ROWS_WAIT;
    ssize_t size = read(lines->fd, lines->buffer, sizeof lines->buffer);
    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return ROWS_WAIT;
    if (size < 0) {
        sdwm_say("cannot read %s: %m", lines_name(lines));
        return ROWS_ERROR;
    }
    lines->start = 0;
    lines->end = size;
    lines->at_end = size == 0;
    return ROWS_MORE;
}

// Moves buffered bytes to the line, and returns whether it is whole. A line ends in LF, CRLF or CR.
static bool extend_line(lines_t *lines)
{
    int delimiter = lines->delimiter;
    lines->start += lines->after_cr && lines->buffer[lines->start] == '\n';
    const char *first = lines->buffer + lines->start, *end = lines->buffer + lines->end, *at = first;
    while (at < end && (delimiter < 0 ? *at != '\n' && *at != '\r' : (uint8_t)*at != delimiter))
        at++;
    wire_put_raw(&lines->text, first, at - first);
    lines->start += at - first + (at < end);
    lines->after_cr = at < end && delimiter < 0 && *at == '\r';
    return at < end;
}

// Stops early at the limit, so that a file with no line ends cannot fill memory.
static rows_status_t read_line(lines_t *lines)
{
    if (!lines->source.path) {
        if (lines->count == lines->source.count)
            return ROWS_END;
        const char *word = lines->source.words[lines->count];
        wire_put_raw(&lines->text, word, strlen(word));
        return ROWS_MORE;
    }
    while (!lines->at_end && !lines->text.failed && lines->text.size <= LINES_MAX_BYTES + MARK_BYTES) {
        rows_status_t status = lines->start < lines->end ? ROWS_MORE : fill(lines);
        if (status != ROWS_MORE || (!lines->at_end && extend_line(lines)))
            return status;
    }
    return lines->text.size > 0 || lines->text.failed ? ROWS_MORE : ROWS_END;
}

static rows_status_t refuse(const lines_t *lines, const char *why)
{
    sdwm_say("%s:%" PRIu64 ": %s", lines_name(lines), lines->count, why);
    return ROWS_ERROR;
}

rows_status_t lines_get(lines_t *lines, uint64_t number, const char **text)
{
    if (number <= lines->count) {
        *text = lines->kept[number - 1];
        return ROWS_MORE;
    }
    rows_status_t status = read_line(lines);
    if (status != ROWS_MORE)
        return status;
    *text = sdwm_text(&lines->text);
    size_t size = lines->text.size;
    lines->text.size = 0;
    lines->count++;
    // Files that were joined with cat have a mark each.
    if (strncmp(*text, BYTE_ORDER_MARK, MARK_BYTES) == 0 &&
        (number == 1 || (lines->source.path && lines->delimiter < 0))) {
        *text += MARK_BYTES;
        size -= MARK_BYTES;
    }
    if (size > LINES_MAX_BYTES)
        return refuse(lines, "line is over 1 MiB; put it in a script");
    if (strlen(*text) < size)
        return refuse(lines, "line has a NUL byte; save the list as UTF-8 text, or use --null");
    if (number <= LINES_KEPT)
        lines->kept[number - 1] = sdwm_need(strdup(*text));
    return ROWS_MORE;
}
