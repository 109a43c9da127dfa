// SPDX-License-Identifier: GPL-2.0-or-later
// Text with replacement strings, such as {} and {2/.}, to be filled in for each row.
#ifndef DWM_SDWM_RUN_TEMPLATE_H
#define DWM_SDWM_RUN_TEMPLATE_H

#include "common/codec.h"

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
// `option` names it in messages.
template_t *template_path(const char *option, const char *text, const char *replace, const values_t *names);
// For -N: a word with a replacement string for all the values is then put once for each of them.
void template_repeat_words(template_t *template);
void template_free(template_t *template);

// The text, with an x for each byte of its replacement strings.
const char *template_shape(const template_t *template);
bool template_is_plain(const template_t *template);
bool template_uses_values(const template_t *template);
// How much of the filled text comes from a first value at its very start.
size_t template_lead_bytes(const template_t *template, const values_t *values);

// What a command asks of a table whose columns come first among the names.
typedef struct {
    size_t names_found;   // its replacement strings that name one of those columns
    size_t names_missing; // its braces that may be meant as a name, but are none
    size_t highest_column;
    bool uses_positions; // as {} and {2} do
} template_needs_t;

template_needs_t template_needs(const template_t *template, size_t columns);

typedef struct {
    const char *text;    // from its opening brace; NULL if all names are right
    const char *similar; // the name that was probably meant, or NULL
    bool is_ambiguous;   // since several columns have that name
} template_bad_name_t;

// The first {name} that is not one column's.
template_bad_name_t template_bad_name(const template_t *template);
// Stops soon after `out` has `max_bytes`. Returns false if a value cannot be kept literal in its place.
bool template_fill(const template_t *template, const values_t *values, uint64_t number, size_t max_bytes,
                   wire_writer_t *out);

#endif
