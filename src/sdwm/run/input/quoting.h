// SPDX-License-Identifier: GPL-2.0-or-later
// Follows a command as the shell would read it, so that a value can be put into it as literal text.
#ifndef DWM_SDWM_RUN_QUOTING_H
#define DWM_SDWM_RUN_QUOTING_H

#include "common/codec.h"

// In `open`, beside the characters that stand for themselves.
enum {
    QUOTING_DOLLAR_QUOTE = '$',
    QUOTING_ARITHMETIC = '+',
};

// Where the shell is, at some point of a command. Start from {0}.
typedef struct {
    char open[64]; // the quotes, brackets and so on around it, innermost last
    size_t depth;
    bool escapes, after_dollar, after_less, in_word;
    bool in_braces; // the word has a bare {, so a comma could split it
    bool is_lost;   // after something whose end only a whole shell could find
} quoting_t;

// Moves on past the character at `at`.
void quoting_follow(quoting_t *quoting, const char *at);
// Moves on past a value, which leaves no quote open.
void quoting_follow_value(quoting_t *quoting);
// Both return a character of `open`, or NUL for none. The second tells what the character at `at` would open.
char quoting_innermost(const quoting_t *quoting);
char quoting_opening(const quoting_t *quoting, const char *at);
bool quoting_is_single(const quoting_t *quoting);
// The place within backticks that open here, for a value that is already quoted for the script between them.
quoting_t quoting_in_backticks(const quoting_t *quoting);
// The characters that lose a backslash at such a place.
const char *quoting_escaped_in_backticks(const quoting_t *quoting);

// Whether GNU parallel would quote the text.
bool quoting_is_needed(const char *text, size_t size);
// Whether a shell takes the text literally even so, as it does rate=0.1.
bool quoting_is_inert(const char *text);
// Appends a value that needs quotes, for that point. Returns false if no quotes are sure to keep it literal
// there.
bool quoting_put(const quoting_t *quoting, const char *text, size_t size, wire_writer_t *out);
// Appends the text as one word, as GNU parallel writes it, so that the logs of both match.
void quoting_put_word(const char *text, size_t size, wire_writer_t *out);

#endif
