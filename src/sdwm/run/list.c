// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

enum {
    MARK_BYTES = sizeof BYTE_ORDER_MARK - 1,
    ROOM_BYTES = LIST_MAX_LINE_BYTES + MARK_BYTES + 1, // with one byte too many
};

// Unlike getline, stops at the limit, so that a file with no line ends cannot fill memory.
static size_t read_line(FILE *file, char *text)
{
    size_t size = 0;
    int byte = EOF;
    while (size < ROOM_BYTES && (byte = getc_unlocked(file)) != EOF && byte != '\n' && byte != '\r')
        text[size++] = byte;
    if (byte == '\r' && (byte = getc_unlocked(file)) != '\n')
        ungetc(byte, file);
    return size;
}

static const char *pack_line(char *text, size_t size, uint64_t line, wire_writer_t *packed)
{
    if (line == 1 && size >= MARK_BYTES && memcmp(text, BYTE_ORDER_MARK, MARK_BYTES) == 0) {
        text += MARK_BYTES;
        size -= MARK_BYTES;
    }
    if (size > LIST_MAX_LINE_BYTES)
        return "line is over 1 MiB; put it in a script";
    if (memchr(text, '\0', size))
        return "line has a NUL byte; save the list as UTF-8 text";
    text[size] = '\0';
    char first = text[strspn(text, " \t")];
    if (first != '\0' && first != '#') {
        wire_put_u64(packed, line);
        wire_put_string(packed, text);
    }
    return packed->failed ? strerror(ENOMEM) : NULL;
}

const char *list_pack(FILE *file, wire_writer_t *packed, uint64_t *line)
{
    char *text = malloc(ROOM_BYTES + 1);
    *line = 0;
    if (!text)
        return strerror(ENOMEM);
    const char *error = NULL;
    while (!error && !feof(file)) {
        ++*line;
        size_t size = read_line(file, text);
        error = ferror(file) ? strerror(errno) : pack_line(text, size, *line, packed);
    }
    free(text);
    return error;
}

static size_t walk(const void *packed, size_t size, list_command_t *commands)
{
    size_t count = 0;
    for (wire_reader_t reader = wire_reader(packed, size); reader.left > 0 && !reader.failed; count++) {
        list_command_t command = {.line = wire_get_u64(&reader)};
        command.text = wire_get_string(&reader);
        if (commands)
            commands[count] = command;
    }
    return count;
}

list_command_t *list_unpack(const void *packed, size_t size, size_t *count)
{
    *count = walk(packed, size, NULL);
    list_command_t *commands = calloc(*count + 1, sizeof *commands);
    if (commands)
        walk(packed, size, commands);
    return commands;
}
