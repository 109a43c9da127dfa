// SPDX-License-Identifier: MIT
#include "common/command.h"

#include <stdio.h>
#include <string.h>

#include "common/codec.h"

static void put_word(wire_writer_t *line, const char *word, size_t room)
{
    bool is_quoted = !*word || strpbrk(word, " \t\n!\"#$&'()*;<>?[\\]`{|}~");
    wire_put_raw(line, "'", is_quoted);
    for (; *word && line->size < room; word++)
        wire_put_raw(line, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    wire_put_raw(line, "'", is_quoted);
}

void wire_command_join(const char *words, size_t size, char *text, size_t room)
{
    wire_writer_t line = {0};
    for (const char *word = words; word < words + size && line.size < room; word += strlen(word) + 1) {
        wire_put_raw(&line, " ", word > words);
        put_word(&line, word, room);
    }
    wire_put_u8(&line, '\0');
    if ((size_t)snprintf(text, room, "%s", line.failed ? "" : (char *)line.data) >= room)
        memcpy(text + room - sizeof "...", "...", sizeof "...");
    wire_writer_free(&line);
}

void wire_command_of(pid_t process, char text[WIRE_COMMAND_BYTES])
{
    char path[32], words[WIRE_COMMAND_BYTES + 2] = "";
    snprintf(path, sizeof path, "/proc/%d/cmdline", process);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(words, 1, sizeof words - 1, file) : 0;
    if (file)
        fclose(file);
    wire_command_join(words, size, text, WIRE_COMMAND_BYTES);
}
