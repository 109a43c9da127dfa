// SPDX-License-Identifier: GPL-2.0-or-later
// The inside of a template, which template.c makes and fill.c fills in.
#ifndef DWM_SDWM_RUN_PARTS_H
#define DWM_SDWM_RUN_PARTS_H

#include "sdwm/run/input/quoting.h"
#include "sdwm/run/input/template.h"

typedef enum {
    PART_TEXT,
    PART_VALUE,
    PART_NUMBER,
    PART_SLOT,
} part_kind_t;

typedef enum {
    CUT_NOTHING,
    CUT_ENDING,
    CUT_FOLDER,
    CUT_NAME,
    CUT_FOLDER_AND_ENDING,
    CUTS,
} cut_t;

typedef struct {
    part_kind_t kind;
    const char *text; // in the template's, except for what is appended
    size_t size;
    long column; // from 1, or back from -1; 0 for all
    cut_t cut;
    bool is_quoted, is_named, is_ambiguous;
    quoting_t context;
} part_t;

// A word that is put once for each value: from and to which byte of the text.
typedef struct {
    size_t start, end;
} span_t;

struct template
{
    char *text, *shape;
    wire_writer_t repeated; // of span_t, in order
    size_t count;
    part_t *parts;
    bool appends;
    template_bad_name_t bad_name;
    size_t stray_names, quoted_words; // braces around words that name no column: see note_braces
};

#endif
