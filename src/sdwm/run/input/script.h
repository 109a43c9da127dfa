// SPDX-License-Identifier: GPL-2.0-or-later
// Puts values into a shell script as literal text. A value in a script that this one hands to another shell,
// as with sh -c, is quoted once for each shell that will read it.
#ifndef DWM_SDWM_RUN_SCRIPT_H
#define DWM_SDWM_RUN_SCRIPT_H

#include "common/codec.h"

// Start from {0}, and append the script's own text to `text`.
typedef struct {
    wire_writer_t text;  // has a NUL in the place of each value
    wire_writer_t holes; // a pointer for each NUL
    size_t value_bytes;  // of the values for those
} script_t;

// A {} that stands for several columns gives several values, which together may be a whole script.
typedef enum {
    SCRIPT_ONLY_VALUE,
    SCRIPT_FIRST_VALUE,
    SCRIPT_FURTHER_VALUE,
} script_value_t;

void script_add_value(script_t *script, const char *text, size_t size, script_value_t kind);

// Appends the script with its values, and frees it. Stops soon after `out` has `max_bytes`. Returns false if
// a value cannot be kept literal in its place.
bool script_finish(script_t *script, size_t max_bytes, wire_writer_t *out);

// Whether the last shell to read these bytes of the text finds them in single quotes.
bool script_has_in_single_quotes(const char *text, size_t start, size_t size);

#endif
