// SPDX-License-Identifier: GPL-2.0-or-later
// Cuts a file into rows of fields: as sacct prints them, or as a spreadsheet has saved them again.
#ifndef DWM_SDWM_SACCT_ROWS_H
#define DWM_SDWM_SACCT_ROWS_H

#include <stdbool.h>
#include <stdio.h>

enum {
    SACCT_MAX_FIELDS = 1024
};

typedef struct {
    const char *fields[SACCT_MAX_FIELDS]; // without blanks around them; valid until the next row
    size_t count;                         // a row with more fields than fit has one, which is empty
    size_t line;
    bool is_blank; // it has no letter or digit
} sacct_row_t;

typedef struct sacct_rows sacct_rows_t;

// Returns NULL if memory runs out.
sacct_rows_t *sacct_rows_open(FILE *file);
void sacct_rows_close(sacct_rows_t *rows);

// Both return NULL at the end of the file, or after an error. The header is the next line in which two
// fields are names; it settles the separator for the rows that follow.
const sacct_row_t *sacct_rows_header(sacct_rows_t *rows, bool (*is_name)(const char *field));
const sacct_row_t *sacct_rows_next(sacct_rows_t *rows);

// The cause and what to do, or NULL; `*line` is 0 if it concerns the whole file.
const char *sacct_rows_error(const sacct_rows_t *rows, size_t *line);

#endif
