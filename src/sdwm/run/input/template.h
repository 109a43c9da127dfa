// SPDX-License-Identifier: GPL-2.0-or-later
// Text with replacement strings, such as {} and {2/.}, to be filled in for each row.
#ifndef DWM_SDWM_RUN_TEMPLATE_H
#define DWM_SDWM_RUN_TEMPLATE_H

#include "wire/codec.h"

typedef struct template template_t;

// The fields of one row of each source, in order.
typedef struct {
    const char **each;
    size_t count, capacity;
} values_t;

// Adds the fields of a row from rows_next. They stay in its memory.
void values_add(values_t *values, const void *row, size_t size);

// `names` are those of the columns, and `replace` stands for {}. In a command each value stays one word to
// the shell, inside quotes or not; and if the text has no replacement string, the values come last.
template_t *template_command(const char *text, const char *replace, const values_t *names);
template_t *template_tag(const char *text, const char *replace, const values_t *names);
void template_free(template_t *template);

// The highest column that it uses.
size_t template_columns(const template_t *template);
// Where the text has the first {name} that is no column's, or NULL.
const char *template_stray_name(const template_t *template);
// Stops soon after `out` has `max_bytes`. Returns false if a value cannot be kept literal in its place.
bool template_fill(const template_t *template, const values_t *values, uint64_t number, size_t max_bytes,
                   wire_writer_t *out);

#endif
