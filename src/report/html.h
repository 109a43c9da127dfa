// SPDX-License-Identifier: MIT
// What the parts of the HTML page share.
#ifndef DWM_REPORT_HTML_H
#define DWM_REPORT_HTML_H

#include "report/rows.h"

enum {
    HTML_FEW_NODES = 32 // up to so many, each has a row of its own wherever nodes are listed
};

typedef struct {
    const report_t *report;
    report_summary_t summary;
    report_node_t *nodes; // a copy, in any order
    // Fastest first: the nodes if they are few, else groups of like ones.
    report_row_t rows[HTML_FEW_NODES];
    int row_count;
    FILE *out;
} html_page_t;

// html_parts.c

// Writes users' text between two pieces of markup; nothing for NULL or "".
void html_put(FILE *out, const char *before, const char *text, const char *after);
// Writes a table's cell, with "?" for an unknown figure.
void html_put_cell(FILE *out, double value, int decimals, const char *unit);
// Begins a table's row with the names of these nodes.
void html_begin_row(FILE *out, const report_row_t *row);

// Begins a table of lanes, up to the time axis in its head.
void html_begin_lanes(const html_page_t *page, const char *class);
// Begins a cell with a lane: a small chart, as wide as the step was long and so many levels high.
void html_begin_lane(const html_page_t *page, int levels);
// Fills a lane from its floor up to a height for each interval.
void html_put_area(const html_page_t *page, report_use_t colour, const int *heights, int levels);

// html_resources.c
void html_put_resources(const html_page_t *page);
void html_put_peaks(const html_page_t *page);

// html_timeline.c
void html_put_timelines(const html_page_t *page);

#endif
