// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/rows.h"

#include <csv.h>
#include <ctype.h>
#include <inttypes.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"

#define BLANKS " \t"

// Puts lines together into a row.
typedef struct {
    char separator; // of CSV, or ROWS_PLAIN
    struct csv_parser csv;
    wire_writer_t *row;
    size_t open_bytes; // of a CSV record that is not yet whole
} record_t;

struct rows {
    const options_t *options;
    lines_t *lines;
    bool is_file;
    uint64_t line, row_line; // the last that was read, and the last row's first
    uint64_t skipped_line;
    bool declares_separator; // in its first line

    bool splits;
    regex_t separator;
    char separators[1 + sizeof ROWS_SEPARATORS];
    record_t record;

    wire_writer_t header;
    size_t header_columns;
};

// Users know Perl's expressions, in which these have a backslash.
static void put_escape(char letter, bool in_set, wire_writer_t *posix)
{
    static const char LETTERS[] = "tsdw";
    static const char *const SETS[] = {"\t", "[:space:]", "[:digit:]", "[:alnum:]_"};
    const char *known = strchr(LETTERS, letter);
    if (!known && (isalnum((uint8_t)letter) || (in_set && strchr("]-", letter))))
        sdwm_die("--colsep knows \\t, \\s, \\d and \\w, but not \\%c here", letter);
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
    if (regcomp(&rows->separator, strcmp(pattern, ".") ? sdwm_text(&posix) : "[.]", syntax) != 0 ||
        regexec(&rows->separator, "", 0, NULL, 0) == 0)
        sdwm_die("--colsep takes a regular expression that matches at least one character, not \"%s\"",
                 pattern);
    wire_writer_free(&posix);
    rows->splits = true;
}

static void open_record(record_t *record, char separator)
{
    *record = (record_t){.separator = separator};
    csv_init(&record->csv, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&record->csv, separator);
}

static void settle_separator(rows_t *rows, char separator)
{
    rows->separators[0] = separator;
    rows->separators[1] = '\0';
    rows->record.separator = separator;
    csv_set_delim(&rows->record.csv, separator);
}

// Returns NUL if --colsep is more than one character.
static char one_character(const char *colsep)
{
    if (!strcmp(colsep, "\\t"))
        return '\t';
    // \s and the like are classes.
    colsep += *colsep == '\\' && !isalnum((uint8_t)colsep[1]);
    return strlen(colsep) == 1 ? *colsep : '\0';
}

// A table may be CSV though --csv was not given: R, for one, puts the names between tabs in quotes.
static void list_separators(rows_t *rows)
{
    const options_t *options = rows->options;
    char *next = rows->separators;
    if (!options->csv)
        *next++ = ROWS_PLAIN;
    if (!options->colsep)
        memcpy(next, ROWS_SEPARATORS, sizeof ROWS_SEPARATORS);
    else if (!(*next = one_character(options->colsep)) && options->csv)
        sdwm_die("with --csv, --colsep takes one character, not \"%s\"", options->colsep);
}

rows_t *rows_open(const source_t *source, const options_t *options)
{
    rows_t *rows = sdwm_need(calloc(1, sizeof *rows));
    rows->options = options;
    rows->lines = lines_open(source, options->delimiter);
    rows->is_file = source->path;
    list_separators(rows);
    open_record(&rows->record, *rows->separators);
    if (!options->csv && (options->colsep || options->header))
        compile_separator(rows, options->colsep ? options->colsep : "\t");
    return rows;
}

void rows_close(rows_t *rows)
{
    lines_close(rows->lines);
    if (rows->splits)
        regfree(&rows->separator);
    csv_free(&rows->record.csv);
    wire_writer_free(&rows->header);
    free(rows);
}

int rows_fd(const rows_t *rows)
{
    return lines_fd(rows->lines);
}

const char *rows_name(const rows_t *rows)
{
    return lines_name(rows->lines);
}

uint64_t rows_line(const rows_t *rows)
{
    return rows->row_line;
}

uint64_t rows_skipped_line(const rows_t *rows)
{
    return rows->skipped_line;
}

static rows_status_t refuse(const rows_t *rows, const char *why)
{
    sdwm_say("%s:%" PRIu64 ": %s", rows_name(rows), rows->row_line, why);
    return ROWS_ERROR;
}

static void add_field(const char *data, size_t size, wire_writer_t *row)
{
    wire_put_raw(row, data, size);
    wire_put_u8(row, '\0');
}

static void split(const rows_t *rows, const char *text, wire_writer_t *row)
{
    for (bool more = true; more;) {
        regmatch_t match;
        more = regexec(&rows->separator, text, 1, &match, 0) == 0 && match.rm_eo > 0;
        const char *first = text, *end = text + (more ? (size_t)match.rm_so : strlen(text));
        text += more ? match.rm_eo : 0;
        while (first < end && strchr(BLANKS, *first))
            first++;
        while (first < end && strchr(BLANKS, end[-1]))
            end--;
        add_field(first, end - first, row);
    }
}

static void add_csv_field(void *data, size_t size, void *record)
{
    add_field(data, size, ((record_t *)record)->row);
}

static void end_csv_record(int ending, void *record)
{
    ((record_t *)record)->open_bytes = 0;
}

// A quoted field may go on in the next line.
static bool feed_csv(record_t *record, const char *text)
{
    size_t size = strlen(text);
    record->open_bytes += size + 1;
    return csv_parse(&record->csv, text, size, add_csv_field, end_csv_record, record) == size &&
           csv_parse(&record->csv, "\n", 1, add_csv_field, end_csv_record, record) == 1;
}

static bool is_skipped(const rows_t *rows, const char *text)
{
    char first = text[strspn(text, BLANKS)];
    bool is_line = rows->is_file && rows->options->delimiter < 0;
    if (rows->options->command_words == 0 && rows->is_file)
        return !first || (first == '#' && !strchr(text, '\n'));
    return !first && (is_line || rows->options->csv);
}

static bool is_table(const rows_t *rows)
{
    return rows->is_file && (rows->splits || rows->options->csv);
}

// Excel takes a first line such as sep=; for the separator's name. It may be in quotes. Returns NUL if this
// is no such line.
static char declared_separator(const char *text)
{
    bool is_quoted = *text == '"';
    text += is_quoted;
    if (strncasecmp(text, "sep=", 4) != 0 || !text[4] || isalnum((uint8_t)text[4]) ||
        strcmp(text + 5, is_quoted ? "\"" : "") != 0)
        return '\0';
    return text[4];
}

// Gives a declaration of the separator as a blank line.
static rows_status_t get_line(rows_t *rows, uint64_t number, const char **text)
{
    rows_status_t status = lines_get(rows->lines, number, text);
    char declared = status == ROWS_MORE && number == 1 && is_table(rows) ? declared_separator(*text) : '\0';
    if (declared && rows->options->csv && !rows->options->colsep)
        settle_separator(rows, declared);
    if (declared && (rows->options->csv || rows->options->header ||
                     regexec(&rows->separator, (char[]){declared, '\0'}, 0, NULL, 0) == 0)) {
        *text = "";
        rows->declares_separator = true;
    }
    return status;
}

static size_t count_columns(const wire_writer_t *row)
{
    size_t columns = 0;
    for (size_t i = 0; i < row->size; i++)
        columns += row->data[i] == '\0';
    return columns;
}

// Leaves the row empty if the line is skipped. Returns what is wrong with it, or NULL.
static const char *add_line(const rows_t *rows, record_t *record, const char *text)
{
    wire_writer_t *row = record->row;
    if (record->open_bytes == 0 && is_skipped(rows, text))
        return NULL;
    if (record->open_bytes + strlen(text) > LINES_MAX_BYTES)
        return "record is over 1 MiB; is a closing quote missing?";
    bool is_csv = record->separator != ROWS_PLAIN;
    if (is_csv && !feed_csv(record, text))
        return "misplaced quote; put a field that contains quotes in quotes, and double each quote inside "
               "it. If the separator is not a comma, give it with --colsep";
    if (!is_csv && rows->splits)
        split(rows, text, row);
    else if (!is_csv)
        add_field(text, strlen(text), row);
    sdwm_need(row->failed ? NULL : row);
    // Spreadsheets save an empty row as its separators.
    if (record->open_bytes == 0 && is_table(rows) && row->size > 1 && count_columns(row) == row->size)
        row->size = 0;
    return NULL;
}

// Under a header, a row of another width would shift the names. Tables that were joined with cat repeat the
// header.
static rows_status_t check_against_header(rows_t *rows, wire_writer_t *row)
{
    size_t columns = count_columns(row);
    if (rows->header_columns == 0) {
        rows->header_columns = columns;
        rows->skipped_line = 0;
        wire_put_raw(&rows->header, row->data, row->size);
    } else if (columns != rows->header_columns) {
        char why[160];
        snprintf(why, sizeof why, "the row has %zu columns, but the header has %zu%s", columns,
                 rows->header_columns,
                 rows->header_columns > 1
                     ? ""
                     : "; if the first line is a title, remove it, or use columns by {name}");
        return refuse(rows, why);
    } else if (columns > 1 && row->size == rows->header.size &&
               !memcmp(row->data, rows->header.data, row->size)) {
        row->size = 0;
    }
    return ROWS_MORE;
}

static rows_status_t take_line(rows_t *rows, const char *text)
{
    record_t *record = &rows->record;
    rows->line++;
    if (record->open_bytes == 0)
        rows->row_line = rows->line;
    const char *fault = add_line(rows, record, text);
    if (fault)
        return refuse(rows, fault);
    bool is_declaration = rows->line == 1 && rows->declares_separator;
    if (record->open_bytes == 0 && record->row->size == 0 && !is_declaration && !rows->skipped_line)
        rows->skipped_line = rows->row_line;
    bool is_whole = record->open_bytes == 0 && record->row->size > 0;
    return is_whole && rows->is_file && rows->options->header ? check_against_header(rows, record->row)
                                                              : ROWS_MORE;
}

rows_status_t rows_next(rows_t *rows, wire_writer_t *row)
{
    record_t *record = &rows->record;
    record->row = row;
    if (record->open_bytes == 0)
        row->size = 0;
    rows_status_t status = ROWS_MORE;
    const char *text;
    while (status == ROWS_MORE && (row->size == 0 || record->open_bytes > 0))
        if ((status = get_line(rows, rows->line + 1, &text)) == ROWS_MORE)
            status = take_line(rows, text);
    return status == ROWS_END && record->open_bytes ? refuse(rows, "a quote is never closed") : status;
}

bool rows_can_peek(const rows_t *rows)
{
    return rows->is_file && rows->line == 0;
}

const char *rows_separators(const rows_t *rows)
{
    return rows->separators;
}

rows_status_t rows_peek(rows_t *rows, reading_t reading, wire_writer_t *row)
{
    record_t record;
    open_record(&record, reading.separator);
    record.row = row;
    row->size = 0;
    rows_status_t status;
    const char *text, *fault = NULL;
    uint64_t line = reading.line;
    do {
        if ((status = get_line(rows, line, &text)) == ROWS_MORE)
            fault = add_line(rows, &record, text);
    } while (status == ROWS_MORE && !fault && record.open_bytes > 0 && ++line <= LINES_KEPT);
    if (fault || record.open_bytes > 0)
        row->size = 0;
    csv_free(&record.csv);
    return status == ROWS_END && line > reading.line ? ROWS_MORE : status;
}

void rows_begin_at(rows_t *rows, reading_t reading)
{
    rows->line = reading.line - 1;
    settle_separator(rows, reading.separator);
}
