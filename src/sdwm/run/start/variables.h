// SPDX-License-Identifier: GPL-2.0-or-later
// Lists of NAME=VALUE entries in the form of environ, where NULL is an empty list. A list holds the entries
// that it is given, not copies. A `name` may also be a whole entry.
#ifndef DWM_SDWM_RUN_VARIABLES_H
#define DWM_SDWM_RUN_VARIABLES_H

#include <stdbool.h>

// `patterns` are names with spaces between. One that ends in * stands for all names that start so.
bool variables_match(const char *name, const char *patterns);
// Whether srun, its MPI plugins or sdwm may set or remove it on the way to a worker.
bool variables_is_launchers(const char *name);

char *variables_value(const char *entry);
// Returns the whole entry, or NULL.
char *variables_find(char *const *list, const char *name);

void variables_add(char ***list, char *entry);
// The same, but replaces an entry of that name.
void variables_put(char ***list, char *entry);
// The same with a new entry, which lasts until variables_free_printed.
void variables_print(char ***list, const char *format, ...) __attribute__((format(printf, 2, 3)));
void variables_free_printed(void);
// Works on environ too.
void variables_remove(char **list, const char *patterns);

#endif
