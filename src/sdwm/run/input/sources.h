// SPDX-License-Identifier: GPL-2.0-or-later
// Combines the rows of a run's sources. Sources that are linked give their rows side by side, and such groups
// give every combination. The first source is read as it arrives, and the others are held in memory.
#ifndef DWM_SDWM_RUN_SOURCES_H
#define DWM_SDWM_RUN_SOURCES_H

#include "sdwm/run/input/header.h"

typedef struct held held_t;

typedef struct {
    rows_t *first;
    wire_writer_t header, row; // its own
    values_t names;            // of all the columns, once there is a row

    // The rest is private.
    const options_t *options;
    header_search_t search;
    values_t held_names;
    held_t *held; // by source; the first has only the rows that --link may need again
    uint64_t first_rows;
    bool is_empty, has_begun, has_row, is_over;
} sources_t;

// `command` gives the names by which headers are found, and must last. Dies if a source is missing, or one
// after the first is bad.
void sources_open(sources_t *sources, const options_t *options, const char *command);
void sources_close(sources_t *sources);

// Appends the fields of the next combination, each ending in a NUL.
rows_status_t sources_next(sources_t *sources, wire_writer_t *fields);

#endif
