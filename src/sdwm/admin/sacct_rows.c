// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/admin/sacct_rows.h"

#include <csv.h>
#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LINE_BYTES = 1 << 20,
    MAX_TITLE_LINES = 100,
};

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct sacct_rows {
    FILE *file;
    size_t line, error_line;
    const char *error;
    char separator;
    bool is_csv; // sacct itself quotes nothing, so a quote in its output is part of a job's name
    struct csv_parser csv;
    bool is_row_open;
    sacct_row_t row;
    size_t used; // of `fields`
    char text[MAX_LINE_BYTES + 1], fields[MAX_LINE_BYTES + SACCT_MAX_FIELDS];
};

sacct_rows_t *sacct_rows_open(FILE *file)
{
    sacct_rows_t *rows = calloc(1, sizeof *rows);
    if (rows) {
        rows->file = file;
        csv_init(&rows->csv, 0);
    }
    return rows;
}

void sacct_rows_close(sacct_rows_t *rows)
{
    if (rows)
        csv_free(&rows->csv);
    free(rows);
}

const char *sacct_rows_error(const sacct_rows_t *rows, size_t *line)
{
    *line = rows->error_line;
    return rows->error;
}

static bool fail(sacct_rows_t *rows, size_t line, const char *error)
{
    if (!rows->error) {
        rows->error = error;
        rows->error_line = line;
    }
    return false;
}

// getline would hold a line of any length, and knows only one of the three endings.
static bool read_line(sacct_rows_t *rows)
{
    size_t length = 0;
    int byte;
    while ((byte = getc_unlocked(rows->file)) != EOF && byte != '\n' && byte != '\r') {
        if (byte == '\0')
            return fail(
                rows, 0,
                "this is not plain text; unpack it if it is compressed, and save it as UTF-8 if it is "
                "a workbook or UTF-16");
        if (length == MAX_LINE_BYTES)
            return fail(rows, rows->line + 1, "the line is over 1 MiB; leave long columns out of sacct's -o");
        rows->text[length++] = (char)byte;
    }
    if (ferror(rows->file))
        return fail(rows, 0, strerror(errno));
    int next = byte == '\r' ? getc_unlocked(rows->file) : '\n';
    if (next != '\n')
        ungetc(next, rows->file);
    rows->text[length] = '\0';
    rows->line++;
    return byte != EOF || length > 0;
}

static void add_field(void *data, size_t size, void *context)
{
    sacct_rows_t *rows = context;
    const char *text = size ? data : "";
    for (; size && strchr(BLANKS, *text); size--)
        text++;
    while (size && strchr(BLANKS, text[size - 1]))
        size--;
    if (rows->row.count++ >= SACCT_MAX_FIELDS || size >= sizeof rows->fields - rows->used) {
        rows->row.count = SACCT_MAX_FIELDS + 1;
        return;
    }
    char *field = memcpy(rows->fields + rows->used, text, size);
    field[size] = '\0';
    rows->used += size + 1;
    rows->row.fields[rows->row.count - 1] = field;
    for (; rows->row.is_blank && *field; field++)
        rows->row.is_blank = !isalnum((uint8_t)*field);
}

static void end_row(int ending, void *context)
{
    ((sacct_rows_t *)context)->is_row_open = false;
}

static void feed_csv(sacct_rows_t *rows, const char *text)
{
    size_t size = strlen(text);
    if (csv_parse(&rows->csv, text, size, add_field, end_row, rows) != size ||
        csv_parse(&rows->csv, "\n", 1, add_field, end_row, rows) != 1)
        fail(rows, 0, "out of memory");
}

// Leaves the row open if it ends inside quotes.
static void split_line(sacct_rows_t *rows)
{
    char *text = rows->text;
    if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        text += strlen(BYTE_ORDER_MARK);
    rows->used = rows->row.count = 0;
    rows->row.line = rows->line;
    rows->row.is_blank = true;
    rows->is_row_open = rows->is_csv && strchr(text, '"');
    if (rows->is_row_open) {
        csv_set_delim(&rows->csv, rows->separator);
        feed_csv(rows, text);
        return;
    }
    for (char *end; (end = strchr(text, rows->separator)); text = end + 1)
        add_field(text, end - text, rows);
    add_field(text, strlen(text), rows);
}

static const sacct_row_t *finish_row(sacct_rows_t *rows)
{
    if (rows->row.count > SACCT_MAX_FIELDS) {
        rows->row.count = 1;
        rows->row.fields[0] = "";
    }
    return rows->error ? NULL : &rows->row;
}

static size_t count_names(sacct_rows_t *rows, char separator, bool (*is_name)(const char *field))
{
    rows->separator = separator;
    rows->is_csv = separator != '|' || strchr(rows->text, '"');
    split_line(rows);
    csv_fini(&rows->csv, NULL, NULL, NULL);
    size_t names = 0;
    for (size_t i = 0; finish_row(rows) && i < rows->row.count; i++)
        names += is_name(rows->row.fields[i]);
    return names;
}

const sacct_row_t *sacct_rows_header(sacct_rows_t *rows, bool (*is_name)(const char *field))
{
    bool is_aligned = false;
    while (rows->line < MAX_TITLE_LINES && read_line(rows)) {
        // The command that made the file may stand above it, and has names too.
        if (strstr(rows->text, "sacct "))
            continue;
        for (const char *separator = "|\t;,"; *separator; separator++)
            if (count_names(rows, *separator, is_name) >= 2)
                return finish_row(rows);
        is_aligned |= count_names(rows, ' ', is_name) >= 2;
    }
    if (is_aligned)
        fail(rows, 0,
             "the columns are lined up with spaces, and in that format sacct cuts values short; run sacct "
             "with -P");
    return NULL;
}

const sacct_row_t *sacct_rows_next(sacct_rows_t *rows)
{
    if (!read_line(rows))
        return NULL;
    split_line(rows);
    for (size_t bytes = 0; rows->is_row_open && !rows->error; bytes += strlen(rows->text) + 1) {
        if (bytes <= MAX_LINE_BYTES && read_line(rows))
            feed_csv(rows, rows->text);
        else
            fail(rows, rows->row.line, "a quote is never closed");
    }
    return finish_row(rows);
}
