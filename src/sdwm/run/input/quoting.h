// SPDX-License-Identifier: GPL-2.0-or-later
// Follows a command as the shell would read it, so that a value can be put into it as literal text.
#ifndef DWM_SDWM_RUN_QUOTING_H
#define DWM_SDWM_RUN_QUOTING_H

#include "wire/codec.h"

// Where the shell is, at some point of a command. Start from {0}.
typedef struct {
    char open[64]; // the quotes, brackets and so on around it, innermost last
    size_t depth;
    bool escapes, after_dollar, after_less, in_word;
    bool is_lost; // after something whose end only a whole shell could find
} quoting_t;

// Moves on past the character at `at`.
void quoting_follow(quoting_t *quoting, const char *at);
bool quoting_is_single(const quoting_t *quoting);
// Appends the text for that point. Returns false if no quotes are sure to keep it literal there.
bool quoting_put(const quoting_t *quoting, const char *text, size_t size, wire_writer_t *out);
// Appends the text as one word, as GNU parallel writes it, so that the logs of both match.
void quoting_put_word(const char *text, size_t size, wire_writer_t *out);

#endif
