// SPDX-License-Identifier: GPL-2.0-or-later
// Knows which words of a command are a script for another shell: those of sh -c, ssh, eval and the like.
#ifndef DWM_SDWM_RUN_SHELLS_H
#define DWM_SDWM_RUN_SHELLS_H

#include <stdbool.h>
#include <stddef.h>

// A word without its quotes. The text has a NUL for each part that is unknown, and one after its end.
typedef struct {
    const char *text;
    size_t size;
} shell_word_t;

typedef struct {
    size_t first, count;  // the words, which the shell gets with spaces between them
    size_t skipped_bytes; // of the first, such as --wrap=
    size_t code_words;    // so many, from the first, are meant as code if a value is the whole word
    bool is_unlike_sh;
} inner_script_t;

// Replaces `script`, which starts as {0}, with the next one of this simple command. Returns false at the end.
bool shells_find_next_script(const shell_word_t *words, size_t count, inner_script_t *script);

#endif
