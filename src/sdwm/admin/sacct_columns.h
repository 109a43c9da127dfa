// SPDX-License-Identifier: GPL-2.0-or-later
// Finds sacct's columns by their headers, and reads a row's values from them.
#ifndef DWM_SDWM_SACCT_COLUMNS_H
#define DWM_SDWM_SACCT_COLUMNS_H

#include "sdwm/admin/sacct_rows.h"
#include "sdwm/admin/sacct_values.h"

typedef enum {
    COLUMN_ID,
    COLUMN_RAW_ID,
    COLUMN_STATE,
    COLUMN_PARTITION,
    COLUMN_NODE_LIST,
    COLUMN_SUBMIT,
    COLUMN_ELIGIBLE,
    COLUMN_START,
    COLUMN_END,
    COLUMN_ELAPSED,
    COLUMN_RAW_ELAPSED,
    COLUMN_SUSPENDED,
    COLUMN_LIMIT,
    COLUMN_RAW_LIMIT,
    COLUMN_CPUS,
    COLUMN_ASKED_CPUS,
    COLUMN_NODES,
    COLUMN_ASKED_NODES,
    COLUMN_MEMORY,
    COLUMN_TRES,
    COLUMN_ASKED_TRES,
    COLUMN_FREE_TEXT, // of no use here, but users can put the separator into it
    COLUMN_OTHER,
} sacct_column_t;

typedef struct {
    sacct_column_t columns[SACCT_MAX_FIELDS];
    size_t count;
    size_t named; // the count without the nameless columns at the end, such as sacct -p makes
    bool has[COLUMN_OTHER];
} sacct_header_t;

// By column. One that the file lacks is unknown.
typedef struct {
    const char *texts[COLUMN_FREE_TEXT];
    union {
        double number;
        sacct_memory_t memory;
        sacct_tres_t tres;
    } values[COLUMN_FREE_TEXT];
} sacct_cells_t;

typedef enum {
    CELLS_READ,
    CELLS_MISSHAPEN, // the fields do not match the columns, or do so in more than one way
    CELLS_INVALID,
} sacct_outcome_t;

bool sacct_is_column(const char *name);
void sacct_header_read(const sacct_row_t *row, sacct_header_t *header);
// After CELLS_INVALID, `error` says which value is wrong, and what it should look like.
sacct_outcome_t sacct_cells_read(const sacct_header_t *header, const sacct_row_t *row, sacct_cells_t *cells,
                                 char *error, size_t size);

#endif
