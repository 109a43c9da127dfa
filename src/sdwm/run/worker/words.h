// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises commands that mean the same without a shell, which saves starting one.
#ifndef DWM_SDWM_RUN_WORDS_H
#define DWM_SDWM_RUN_WORDS_H

#include <limits.h>
#include <stdbool.h>

// Returns the command's words, ending in NULL, as one block to free(); or NULL if it is to go to a shell.
char **words_split(const char *command);

// Whether a shell would find a command of this name.
bool words_is_command(const char *word);

// Looks in PATH, unless the word has a slash.
bool words_find_program(const char *word, char path[PATH_MAX]);

#endif
