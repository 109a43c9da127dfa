// SPDX-License-Identifier: GPL-2.0-or-later
// --header: finds a table's header and its separator by the names that the command asks for. People save
// tables with semicolons or tabs, and with titles and comments above the header.
#ifndef DWM_SDWM_RUN_HEADER_H
#define DWM_SDWM_RUN_HEADER_H

#include "sdwm/run/input/rows.h"
#include "sdwm/run/input/template.h"

// How well a row would serve as the header.
typedef struct {
    reading_t reading;
    template_needs_t needs;
    uint64_t digest; // of its fields
    bool is_comment, may_be_title;
} header_fit_t;

// Set the first four, and leave the rest 0.
typedef struct {
    rows_t *rows;
    const options_t *options;
    const char *command;
    const values_t *other_names; // of the sources whose headers are known

    uint64_t lines_tried;
    uint64_t second_line;            // of the first row after `first` that is no comment; 0 until then
    header_fit_t first, best, rival; // the first row as the options say; the best so far; one just as good
} header_search_t;

// Whether all fields but the first are empty, as in a title that a spreadsheet has padded.
bool header_may_be_title(const wire_writer_t *row);

// Reads the header, so that rows_next gives the rows below it. Call it again after ROWS_WAIT. Where no row
// has any of the names, the first is the header.
rows_status_t header_read(header_search_t *search, wire_writer_t *header);

#endif
