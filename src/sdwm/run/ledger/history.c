// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/ledger/history.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"

enum {
    SEQ,
    HOST,
    RUN_TIME = 3,
    EXIT_STATUS = 6,
    SIGNAL,
    COMMAND,
    FIELDS,
};

enum {
    MAX_LINE_BYTES = 9 << 20, // the longest command, and the other fields
};

typedef struct {
    uint32_t index;
    char name[];
} host_t;

// FNV-1a.
uint64_t history_digest(const char *text, size_t size)
{
    uint64_t digest = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ (uint8_t)(text[i] ? text[i] : '\n')) * 0x100000001b3;
    return digest;
}

// A CR at the end of an entry cannot be told from part of its line end, so it never counts.
static uint64_t digest_of_command(const char *text, size_t size)
{
    while (size > 0 && text[size - 1] == '\r')
        size--;
    return history_digest(text, size);
}

static int by_host_name(const void *left, const void *right)
{
    return strcmp(((const host_t *)left)->name, ((const host_t *)right)->name);
}

static uint32_t index_of_host(history_t *history, const char *name)
{
    host_t *host = sdwm_need(malloc(sizeof *host + strlen(name) + 1));
    memcpy(host->name, name, strlen(name) + 1);
    host_t *known = *(host_t **)sdwm_need(tsearch(host, &history->host_tree, by_host_name));
    if (known != host) {
        free(host);
        return known->index;
    }
    history->hosts = sdwm_need(reallocarray(history->hosts, history->host_count + 1, sizeof *history->hosts));
    history->hosts[history->host_count] = host->name;
    return host->index = history->host_count++;
}

static bool read_number(const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end > text && !*end;
}

static bool read_entry(history_t *history, char *line, size_t size, history_entry_t *entry)
{
    char *fields[FIELDS] = {line};
    for (int i = 1; i < FIELDS; i++) {
        if (!(fields[i] = strchr(fields[i - 1], '\t')))
            return false;
        *fields[i]++ = '\0';
    }
    double number, run_s, status, signal;
    if (!read_number(fields[SEQ], &number) || !(number >= 1 && number < 1e18) ||
        !read_number(fields[RUN_TIME], &run_s) || !read_number(fields[EXIT_STATUS], &status) ||
        !read_number(fields[SIGNAL], &signal))
        return false;
    *entry = (history_entry_t){digest_of_command(fields[COMMAND], line + size - fields[COMMAND]),
                               number,
                               run_s >= 0 && run_s < 1e9 ? run_s : 0,
                               index_of_host(history, fields[HOST]),
                               status == 0 && signal == 0,
                               0};
    return true;
}

static int by_command(const void *left, const void *right)
{
    const history_entry_t *a = left, *b = right;
    if (a->digest != b->digest)
        return a->digest < b->digest ? -1 : 1;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return a->line > b->line ? -1 : a->line < b->line;
}

// As getline, which would read a file without line ends until memory ran out. Returns false at the end.
static bool read_line(FILE *file, const char *path, uint64_t number, wire_writer_t *line)
{
    line->size = 0;
    for (int byte = 0; byte != '\n' && (byte = getc_unlocked(file)) != EOF;) {
        if (line->size == MAX_LINE_BYTES)
            sdwm_die("%s:%" PRIu64 ": line is over 9 MiB, so this file is not a joblog", path, number);
        *(uint8_t *)sdwm_need(wire_append(line, 1)) = byte;
    }
    if (ferror(file))
        sdwm_die("cannot read %s: %m", path);
    return line->size > 0;
}

void history_read(history_t *history, FILE *file, const char *path)
{
    wire_writer_t entries = {0}, bytes = {0};
    for (uint64_t number = 1; read_line(file, path, number, &bytes); number++) {
        char *line = sdwm_text(&bytes);
        size_t got = bytes.size;
        bool is_ended = line[got - 1] == '\n';
        size_t size = got - is_ended;
        bool has_cr = size > 0 && line[size - 1] == '\r';
        size -= has_cr;
        line[size] = '\0';
        char *text = line + (number == 1 && !strncmp(line, "\xef\xbb\xbf", 3) ? 3 : 0);
        size -= text - line;
        history_entry_t entry = {0};
        if (is_ended && !strcasecmp(text, JOBLOG_HEADER)) {
            history->has_crlf |= has_cr && !history->has_header;
            history->has_header = true;
        } else if (history->has_header && read_entry(history, text, size, &entry)) {
            entry.line = number;
            if (!is_ended)
                history->missing_end = history->has_crlf && !has_cr ? "\r\n" : "\n";
            wire_put_raw(&entries, &entry, sizeof entry);
        } else if (strspn(text, " \t") < size &&
                   (is_ended || !(history->has_header || !strncmp(text, JOBLOG_HEADER, size)))) {
            sdwm_die("%s:%" PRIu64
                     ": this is not a line of a joblog, which has nine fields separated by tabs",
                     path, number);
        }
        history->sound_bytes += is_ended || history->missing_end ? got : 0;
        if (entries.failed)
            sdwm_die("%s does not fit in memory, where each entry takes %zu bytes", path, sizeof entry);
    }
    wire_writer_free(&bytes);
    history->entries = (history_entry_t *)sdwm_text(&entries);
    history->count = entries.size / sizeof *history->entries;
    qsort(history->entries, history->count, sizeof *history->entries, by_command);
}

void history_free(history_t *history)
{
    tdestroy(history->host_tree, free);
    free(history->hosts);
    free(history->entries);
    *history = (history_t){0};
}

const history_entry_t *history_find(const history_t *history, const char *command, uint64_t number)
{
    if (history->count == 0)
        return NULL;
    history_entry_t wanted = {digest_of_command(command, strlen(command)), number, .line = UINT32_MAX};
    size_t lo = 0;
    for (size_t hi = history->count; lo < hi;) {
        size_t middle = lo + (hi - lo) / 2;
        if (by_command(&history->entries[middle], &wanted) < 0)
            lo = middle + 1;
        else
            hi = middle;
    }
    const history_entry_t *found = &history->entries[lo];
    return lo < history->count && found->digest == wanted.digest && (!number || found->number == number)
               ? found
               : NULL;
}

const char *history_command_of(const history_entry_t *entry, char *line, size_t size)
{
    char *command = line, *end = line + size;
    for (int i = 0; i < COMMAND; i++) {
        if (!(command = strchr(command, '\t')))
            return NULL;
        command++;
    }
    while (end > command && (end[-1] == '\n' || end[-1] == '\r'))
        end--;
    for (char *at = command; (at = memchr(at, '\0', end - at));)
        *at = '\n';
    *end = '\0';
    return history_digest(command, end - command) == entry->digest ? command : NULL;
}

int history_create_numbered(char path[PATH_MAX], const char *stem, const char *end)
{
    int fd = -1;
    errno = EEXIST;
    for (unsigned number = 1; fd < 0 && errno == EEXIST; number++) {
        snprintf(path, PATH_MAX, "%s.%u%s", stem, number, end);
        fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    return fd;
}
