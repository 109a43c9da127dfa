// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/queue/list.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "sdwm/client/common.h"
#include "sdwm/queue/usage.h"
#include "sdwm/run/input/lines.h"
#include "services/queue/messages.h"
#include "wire/protocol.h"

typedef struct {
    lines_t *lines;
    uint64_t line, last_filled; // the second is the last that was not blank
    uint64_t gap_line, gap;     // the blank lines and comments just before this line: the first, and how many
    uint64_t own_gap_line;      // the first of those that the other file lacks, or 0
} file_t;

// Returns the next line that is neither blank nor a comment, or NULL at the end.
static const char *next_line(file_t *file)
{
    file->gap_line = file->line + 1;
    file->gap = 0;
    for (const char *text;;) {
        rows_status_t status = lines_get(file->lines, file->line + 1, &text);
        if (status == ROWS_ERROR)
            sdwm_abort();
        if (status == ROWS_END)
            return NULL;
        if (status == ROWS_WAIT) {
            poll(&(struct pollfd){.fd = lines_fd(file->lines), .events = POLLIN}, 1, -1);
            continue;
        }
        file->line++;
        char first = text[strspn(text, " \t")];
        if (first)
            file->last_filled = file->line;
        if (first && first != '#')
            return text;
        file->gap++;
    }
}

// The files have equally many entries. So gaps that only one of them has are titles and the like. But if each
// has a gap of its own, those may be different commands that were commented out, and the pairs between the
// two would be wrong.
static void compare_gaps(file_t *commands, file_t *ids)
{
    file_t *wider = commands->gap > ids->gap ? commands : ids;
    if (commands->gap != ids->gap && !wider->own_gap_line)
        wider->own_gap_line = wider->gap_line;
    if (commands->own_gap_line && ids->own_gap_line)
        sdwm_die("cannot tell which ids belong to which commands, since %s:%" PRIu64 " and %s:%" PRIu64
                 " are blank lines or comments in different places; give both lists the same ones, or none",
                 lines_name(commands->lines), commands->own_gap_line, lines_name(ids->lines),
                 ids->own_gap_line);
}

static void read_own_ids(file_t *commands, file_t *afters, wire_writer_t *ids)
{
    char place[WIRE_TEXT_BYTES];
    const char *text = next_line(afters);
    if (!text)
        sdwm_die("%s has fewer lines of ids than %s has commands; write - for a command that has no ids",
                 lines_name(afters->lines), lines_name(commands->lines));
    compare_gaps(commands, afters);
    snprintf(place, sizeof place, "%s:%" PRIu64 ":", lines_name(afters->lines), afters->line);
    if (strcmp(text, "-") != 0)
        usage_ids(ids, place, text);
}

static void finish_ids(file_t *commands, file_t *afters)
{
    if (next_line(afters))
        sdwm_die("%s has more lines of ids than %s has commands; each command needs exactly one",
                 lines_name(afters->lines), lines_name(commands->lines));
    // Editors leave blank lines at a list's end. Among ids, those stand for the comments of an earlier list.
    commands->gap -= commands->line - commands->last_filled;
    compare_gaps(commands, afters);
    lines_close(afters->lines);
}

void list_add(list_t *list, uint64_t line, bytes_t command, bytes_t ids)
{
    wire_put_u64(&list->entries, line);
    wire_put_bytes(&list->entries, command.data, command.size);
    wire_put_bytes(&list->entries, ids.data, ids.size);
    sdwm_need(list->entries.failed ? NULL : list);
    list->count++;
}

void list_read(list_t *list, const char *commands_file, const char *ids_file)
{
    file_t commands = {.lines = lines_open(&(source_t){.path = commands_file}, -1)};
    file_t afters = {.lines = ids_file ? lines_open(&(source_t){.path = ids_file}, -1) : NULL};
    wire_writer_t ids = {0};
    for (const char *text; (text = next_line(&commands)); ids.size = 0) {
        if (strlen(text) >= QUEUE_COMMAND_BYTES)
            sdwm_die("%s:%" PRIu64 ": line is over 1 MiB; put it in a script", lines_name(commands.lines),
                     commands.line);
        if (afters.lines)
            read_own_ids(&commands, &afters, &ids);
        list_add(list, commands.line, (bytes_t){text, strlen(text) + 1}, bytes_of(&ids));
    }
    if (afters.lines)
        finish_ids(&commands, &afters);
    list->lines = commands.last_filled;
    lines_close(commands.lines);
    wire_writer_free(&ids);
}

uint64_t list_take(wire_reader_t *entries, bytes_t *command, bytes_t *ids)
{
    uint64_t line = wire_get_u64(entries);
    command->data = wire_get_bytes(entries, &command->size);
    ids->data = wire_get_bytes(entries, &ids->size);
    return line;
}
