// SPDX-License-Identifier: GPL-2.0-or-later
// Reads one source, row by row, as its bytes arrive.
#ifndef DWM_SDWM_RUN_ROWS_H
#define DWM_SDWM_RUN_ROWS_H

#include "sdwm/run/options.h"
#include "wire/codec.h"

enum {
    ROWS_MAX_BYTES = 1 << 20
};

typedef struct rows rows_t;

typedef enum {
    ROWS_MORE,
    ROWS_WAIT, // for rows_fd to be readable
    ROWS_END,
    ROWS_ERROR, // the user has been told
} rows_status_t;

// Dies if the source cannot be opened.
rows_t *rows_open(const source_t *source, const options_t *options);
void rows_close(rows_t *rows);

// Replaces `row` with the next one's fields, each ending in a NUL. Skips a byte-order mark and blank lines,
// and in a list of commands also comments.
rows_status_t rows_next(rows_t *rows, wire_writer_t *row);

int rows_fd(const rows_t *rows);
// For messages: what the source is called, and where the last row began.
const char *rows_name(const rows_t *rows);
uint64_t rows_line(const rows_t *rows);

#endif
