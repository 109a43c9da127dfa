// SPDX-License-Identifier: GPL-2.0-or-later
// Reads one source, row by row, as its bytes arrive.
#ifndef DWM_SDWM_RUN_ROWS_H
#define DWM_SDWM_RUN_ROWS_H

#include "common/codec.h"
#include "sdwm/run/input/lines.h"

// What tables are commonly saved with.
#define ROWS_SEPARATORS ",;\t|"

// In place of a CSV separator: quotes are text, and a line is split only as --colsep or --header asks.
enum {
    ROWS_PLAIN = '\n'
};

typedef struct rows rows_t;

// One way to read a table.
typedef struct {
    uint64_t line;  // of its first row
    char separator; // one of rows_separators
} reading_t;

// Dies if the source cannot be opened.
rows_t *rows_open(const source_t *source, const options_t *options);
void rows_close(rows_t *rows);

// Replaces `row` with the next one's fields, each ending in a NUL. Skips a byte-order mark and blank lines,
// and in a list of commands also comments.
rows_status_t rows_next(rows_t *rows, wire_writer_t *row);

// Until a file's first row has been taken, its first LINES_KEPT lines can be tried, in order, as the start of
// the table. `row` is left empty if no row starts there in that reading.
bool rows_can_peek(const rows_t *rows);
rows_status_t rows_peek(rows_t *rows, reading_t reading, wire_writer_t *row);
void rows_begin_at(rows_t *rows, reading_t reading);
// Those that the table may have, with the one in use first.
const char *rows_separators(const rows_t *rows);

// As --colsep takes it, until the end of the caller's block.
#define rows_show_separator(separator) ((separator) == '\t' ? "\\t" : (char[]){(separator), '\0'})

int rows_fd(const rows_t *rows);
// For messages: what the source is called, and where the last row began.
const char *rows_name(const rows_t *rows);
uint64_t rows_line(const rows_t *rows);
// The first line so far, below any header, that was skipped as blank or a comment; or 0.
uint64_t rows_skipped_line(const rows_t *rows);

#endif
