// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/failed.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"
#include "sdwm/run/ledger/history.h"

struct failed {
    const char *path;
    FILE *file;
    history_t history; // only the entries to run again, by number
    off_t *offsets;    // of each line, by its number
    size_t next;
    char *line;
    size_t line_capacity;
};

static int by_number_latest_first(const void *left, const void *right)
{
    const history_entry_t *a = left, *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return a->line > b->line ? -1 : a->line < b->line;
}

static void keep_failures(failed_t *failed)
{
    history_t *history = &failed->history;
    qsort(history->entries, history->count, sizeof *history->entries, by_number_latest_first);
    history_entry_t latest = {0};
    uint64_t numbers = 0, replaced = 0;
    size_t kept = 0;
    for (size_t i = 0; i < history->count; i++) {
        history_entry_t entry = history->entries[i];
        bool is_latest = entry.number != latest.number, is_other = entry.digest != latest.digest;
        latest = entry;
        numbers += is_latest;
        replaced += !is_latest && is_other && !entry.succeeded;
        if (is_latest && !entry.succeeded)
            history->entries[kept++] = entry;
    }
    history->count = kept;
    if (numbers < latest.number)
        sdwm_say("%s lacks %" PRIu64 " of the commands up to number %" PRIu64
                 "; to run those too, give the list with --resume-failed in place of --retry-failed",
                 failed->path, latest.number - numbers, latest.number);
    if (replaced > 0)
        sdwm_say("in %s, a later command has taken the number of %" PRIu64
                 " of the failed commands; those do not run again",
                 failed->path, replaced);
}

// Returns the number of lines.
static size_t find_lines(failed_t *failed)
{
    wire_writer_t offsets = {0};
    off_t offset = 0;
    wire_put_raw(&offsets, &offset, sizeof offset);
    rewind(failed->file);
    for (ssize_t size; (size = getline(&failed->line, &failed->line_capacity, failed->file)) > 0;
         offset += size)
        wire_put_raw(&offsets, &offset, sizeof offset);
    failed->offsets = (off_t *)sdwm_text(&offsets);
    return offsets.size / sizeof offset - 1;
}

failed_t *failed_open(const char *path)
{
    failed_t *failed = sdwm_need(calloc(1, sizeof *failed));
    *failed = (failed_t){.path = path, .file = fopen(path, "re")};
    if (!failed->file)
        sdwm_die("cannot read %s: %m", path);
    history_read(&failed->history, failed->file, path);
    keep_failures(failed);
    size_t lines = find_lines(failed);
    // The start of a command may do something quite unlike the whole.
    for (size_t i = 0; i < failed->history.count; i++)
        if (failed->history.entries[i].line + (failed->history.missing_end != NULL) > lines)
            sdwm_die(
                "%s:%zu: the last line has no end, so its command may be cut short; if it is whole, add a "
                "newline, and else remove the line",
                path, lines);
    return failed;
}

void failed_close(failed_t *failed)
{
    fclose(failed->file);
    history_free(&failed->history);
    free(failed->offsets);
    free(failed->line);
    free(failed);
}

// A spreadsheet puts a field that has quotes into a pair of its own, and doubles them.
static bool is_quoted_as_csv(const char *text)
{
    if (*text != '"' || !strstr(text + 1, "\"\""))
        return false;
    const char *at = strchr(text + 1, '"');
    while (at && at[1] == '"')
        at = strchr(at + 2, '"');
    return at && !at[1];
}

bool failed_next(failed_t *failed, uint64_t *number, uint64_t *line, const char **command)
{
    if (failed->next == failed->history.count)
        return false;
    const history_entry_t *entry = &failed->history.entries[failed->next++];
    ssize_t size = fseeko(failed->file, failed->offsets[entry->line], SEEK_SET) == 0
                       ? getline(&failed->line, &failed->line_capacity, failed->file)
                       : -1;
    *number = entry->number;
    *line = entry->line;
    *command = size > 0 ? history_command_of(entry, failed->line, size) : NULL;
    if (!*command)
        sdwm_die("%s was changed while it was being read", failed->path);
    if (!**command || is_quoted_as_csv(*command))
        sdwm_die("%s:%" PRIu64 ": the command is %s; use the log as it was written, or give the list with "
                 "--resume-failed",
                 failed->path, *line, **command ? "in a spreadsheet's quotes" : "missing");
    return true;
}
