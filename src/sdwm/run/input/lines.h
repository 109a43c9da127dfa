// SPDX-License-Identifier: GPL-2.0-or-later
// Reads one source, line by line, as its bytes arrive. The first lines of a file can be read more than once.
#ifndef DWM_SDWM_RUN_LINES_H
#define DWM_SDWM_RUN_LINES_H

#include "sdwm/run/options.h"

enum {
    LINES_MAX_BYTES = 1 << 20,
    LINES_KEPT = 100,
};

typedef struct lines lines_t;

typedef enum {
    ROWS_MORE,
    ROWS_WAIT, // for the source's descriptor to be readable
    ROWS_END,
    ROWS_ERROR, // the user has been told
} rows_status_t;

// `delimiter` is as in options_t. Dies if the source cannot be opened.
lines_t *lines_open(const source_t *source, int delimiter);
void lines_close(lines_t *lines);

// Gives the line with this number, from 1, without its end or a byte-order mark. It is the one after the
// highest so far, or one of the first LINES_KEPT again. The text lasts until the next call.
rows_status_t lines_get(lines_t *lines, uint64_t number, const char **text);

int lines_fd(const lines_t *lines);
// What the source is called in messages.
const char *lines_name(const lines_t *lines);

#endif
