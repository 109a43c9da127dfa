// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/rows.h"

#include <csv.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sdwm/run/run.h"

#define BLANKS " \t"
static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

enum {
    MARK_BYTES = sizeof BYTE_ORDER_MARK - 1,
    READ_BYTES = 64 << 10,
};

struct rows {
    const options_t *options;
    source_t source;
    int fd;
    char buffer[READ_BYTES];
    size_t start, end;
    bool at_end, after_cr;
    wire_writer_t text; // of the line so far
    uint64_t lines, row_line;

    bool splits;
    size_t header_columns;
    regex_t separator;
    struct csv_parser csv;
    size_t record_bytes; // of a CSV record that is not yet whole
};

// Users know Perl's expressions, in which these have a backslash.
static void put_escape(char letter, bool in_set, wire_writer_t *posix)
{
    static const char LETTERS[] = "tsdw";
    static const char *const SETS[] = {"\t", "[:space:]", "[:digit:]", "[:alnum:]_"};
    const char *known = strchr(LETTERS, letter);
    if (!known && (isalnum((uint8_t)letter) || (in_set && strchr("]-", letter))))
        run_die("--colsep knows \\t, \\s, \\d and \\w, but not \\%c here", letter);
    const char *text = known ? SETS[known - LETTERS] : (char[]){letter, '\0'};
    wire_put_raw(posix, known ? "[" : "\\", !in_set);
    wire_put_raw(posix, text, strlen(text));
    wire_put_raw(posix, "]", known && !in_set);
}

static void compile_separator(rows_t *rows, const char *pattern)
{
    wire_writer_t posix = {0};
    int open_sets = 0;
    for (const char *at = pattern; *at; at++) {
        if (*at == '\\' && at[1]) {
            put_escape(*++at, open_sets > 0, &posix);
            continue;
        }
        open_sets += (*at == '[' && (!open_sets || at[1] == ':')) - (*at == ']' && open_sets);
        wire_put_u8(&posix, *at);
    }
    // A lone | or . would match everywhere, which nobody means.
    int syntax = strlen(pattern) == 1 ? 0 : REG_EXTENDED;
    if (regcomp(&rows->separator, strcmp(pattern, ".") ? run_text(&posix) : "[.]", syntax) != 0 ||
        regexec(&rows->separator, "", 0, NULL, 0) == 0)
        run_die("--colsep takes a regular expression that matches at least one character, not \"%s\"",
                pattern);
    wire_writer_free(&posix);
    rows->splits = true;
}

static void prepare_csv(rows_t *rows, const char *separator)
{
    if (!strcmp(separator, "\\t"))
        separator = "\t";
    if (strlen(separator + (*separator == '\\')) != 1)
        run_die("with --csv, --colsep takes one character, not \"%s\"", separator);
    csv_init(&rows->csv, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&rows->csv, separator[*separator == '\\']);
}

rows_t *rows_open(const source_t *source, const options_t *options)
{
    rows_t *rows = run_need(calloc(1, sizeof *rows));
    rows->options = options;
    rows->source = *source;
    if (source->path && strcmp(source->path, "-") != 0)
        rows->fd = open(source->path, O_RDONLY | O_CLOEXEC);
    if (rows->fd < 0)
        run_die("cannot read %s: %m", source->path);
    if (options->csv)
        prepare_csv(rows, options->colsep ? options->colsep : ",");
    else if (options->colsep || options->header)
        compile_separator(rows, options->colsep ? options->colsep : "\t");
    return rows;
}

void rows_close(rows_t *rows)
{
    if (rows->fd != STDIN_FILENO)
        close(rows->fd);
    if (rows->splits)
        regfree(&rows->separator);
    csv_free(&rows->csv);
    wire_writer_free(&rows->text);
    free(rows);
}

int rows_fd(const rows_t *rows)
{
    return rows->fd;
}

const char *rows_name(const rows_t *rows)
{
    const char *path = rows->source.path;
    return !path ? "arguments" : strcmp(path, "-") ? path : "standard input";
}

uint64_t rows_line(const rows_t *rows)
{
    return rows->row_line;
}

static rows_status_t refuse(const rows_t *rows, const char *why)
{
    run_say("%s:%" PRIu64 ": %s", rows_name(rows), rows->row_line, why);
    return ROWS_ERROR;
}

static rows_status_t fill(rows_t *rows)
{
    if (poll(&(struct pollfd){.fd = rows->fd, .events = POLLIN}, 1, 0) <= 0)
        return ROWS_WAIT;
    ssize_t size = read(rows->fd, rows->buffer, sizeof rows->buffer);
    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return ROWS_WAIT;
    if (size < 0) {
        run_say("cannot read %s: %m", rows_name(rows));
        return ROWS_ERROR;
    }
    rows->start = 0;
    rows->end = size;
    rows->at_end = size == 0;
    return ROWS_MORE;
}

// Moves buffered bytes to the line, and returns whether it is whole. A line ends in LF, CRLF or CR.
static bool extend_line(rows_t *rows)
{
    int delimiter = rows->options->delimiter;
    rows->start += rows->after_cr && rows->buffer[rows->start] == '\n';
    const char *first = rows->buffer + rows->start, *end = rows->buffer + rows->end, *at = first;
    while (at < end && (delimiter < 0 ? *at != '\n' && *at != '\r' : (uint8_t)*at != delimiter))
        at++;
    wire_put_raw(&rows->text, first, at - first);
    rows->start += at - first + (at < end);
    rows->after_cr = at < end && delimiter < 0 && *at == '\r';
    return at < end;
}

// Stops early at the limit, so that a file with no line ends cannot fill memory.
static rows_status_t read_line(rows_t *rows)
{
    if (!rows->source.path) {
        if (rows->lines == rows->source.count)
            return ROWS_END;
        const char *word = rows->source.words[rows->lines];
        wire_put_raw(&rows->text, word, strlen(word));
        return ROWS_MORE;
    }
    while (!rows->at_end && !rows->text.failed && rows->text.size <= ROWS_MAX_BYTES + MARK_BYTES) {
        rows_status_t status = rows->start < rows->end ? ROWS_MORE : fill(rows);
        if (status != ROWS_MORE || (!rows->at_end && extend_line(rows)))
            return status;
    }
    return rows->text.size > 0 || rows->text.failed ? ROWS_MORE : ROWS_END;
}

static void add_field(void *data, size_t size, void *row)
{
    wire_put_raw(row, data, size);
    wire_put_u8(row, '\0');
}

static void split(const rows_t *rows, char *text, wire_writer_t *row)
{
    for (bool more = true; more;) {
        regmatch_t match;
        more = regexec(&rows->separator, text, 1, &match, 0) == 0 && match.rm_eo > 0;
        char *first = text, *end = text + (more ? (size_t)match.rm_so : strlen(text));
        text += more ? match.rm_eo : 0;
        while (first < end && strchr(BLANKS, *first))
            first++;
        while (first < end && strchr(BLANKS, end[-1]))
            end--;
        add_field(first, end - first, row);
    }
}

typedef struct {
    wire_writer_t *row;
    bool is_whole;
} record_t;

static void add_csv_field(void *data, size_t size, void *record)
{
    add_field(data, size, ((record_t *)record)->row);
}

static void end_csv_record(int ending, void *record)
{
    ((record_t *)record)->is_whole = true;
}

// A quoted field may go on in the next line.
static bool feed_csv(rows_t *rows, char *text, size_t size, wire_writer_t *row)
{
    record_t record = {row, false};
    text[size++] = '\n';
    bool valid = csv_parse(&rows->csv, text, size, add_csv_field, end_csv_record, &record) == size;
    rows->record_bytes = record.is_whole ? 0 : rows->record_bytes + size;
    return valid;
}

static bool is_skipped(const rows_t *rows, const char *text)
{
    char first = text[strspn(text, BLANKS)];
    bool is_line = rows->source.path && rows->options->delimiter < 0;
    if (rows->record_bytes > 0)
        return false;
    if (rows->options->command_words == 0 && rows->source.path)
        return !first || (first == '#' && !strchr(text, '\n'));
    return !first && (is_line || rows->options->csv);
}

// Spreadsheets save an empty row as its separators. Under a header, a row of another width would shift the
// names.
static rows_status_t check_columns(rows_t *rows, wire_writer_t *row)
{
    size_t columns = 0;
    for (size_t i = 0; i < row->size; i++)
        columns += row->data[i] == '\0';
    if (columns > 1 && columns == row->size)
        row->size = 0;
    else if (rows->options->header && rows->header_columns == 0)
        rows->header_columns = columns;
    else if (rows->options->header && columns != rows->header_columns) {
        char why[96];
        snprintf(why, sizeof why, "the row has %zu columns, but the header has %zu", columns,
                 rows->header_columns);
        return refuse(rows, why);
    }
    return ROWS_MORE;
}

// Leaves `row` empty if the line is skipped.
static rows_status_t take_line(rows_t *rows, wire_writer_t *row)
{
    char *text = run_text(&rows->text);
    size_t size = rows->text.size;
    rows->text.size = 0;
    if (rows->lines++ == 0 && strncmp(text, BYTE_ORDER_MARK, MARK_BYTES) == 0) {
        text += MARK_BYTES;
        size -= MARK_BYTES;
    }
    rows->row_line = rows->record_bytes ? rows->row_line : rows->lines;
    if (rows->record_bytes + size > ROWS_MAX_BYTES)
        return refuse(rows, rows->record_bytes ? "record is over 1 MiB; is a closing quote missing?"
                                               : "line is over 1 MiB; put it in a script");
    if (strlen(text) < size)
        return refuse(rows, "line has a NUL byte; save the list as UTF-8 text, or use --null");
    if (is_skipped(rows, text))
        return ROWS_MORE;
    if (rows->options->csv && !feed_csv(rows, text, size, row))
        return refuse(rows,
                      "misplaced quote; if commas do not separate the fields, say what does with --colsep");
    if (rows->splits)
        split(rows, text, row);
    else if (!rows->options->csv)
        add_field(text, size, row);
    run_need(row->failed ? NULL : row);
    return rows->record_bytes == 0 && rows->source.path && (rows->splits || rows->options->csv)
               ? check_columns(rows, row)
               : ROWS_MORE;
}

rows_status_t rows_next(rows_t *rows, wire_writer_t *row)
{
    if (rows->record_bytes == 0)
        row->size = 0;
    rows_status_t status = ROWS_MORE;
    while (status == ROWS_MORE && (row->size == 0 || rows->record_bytes > 0))
        if ((status = read_line(rows)) == ROWS_MORE)
            status = take_line(rows, row);
    return status == ROWS_END && rows->record_bytes ? refuse(rows, "a quote is never closed") : status;
}
