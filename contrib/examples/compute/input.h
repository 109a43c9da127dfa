// SPDX-License-Identifier: MIT
// Arguments and memory. A failure ends the program with a message.
#ifndef INPUT_H
#define INPUT_H

#include <stddef.h>

// Unless `is_right`, prints the arguments that the program takes, and exits.
void input_usage(int is_right, const char *arguments);
long input_integer(const char *name, const char *text, long least, long most);
double input_real(const char *name, const char *text, double least, double most);
// Zeroed. Pages that are never touched cost nothing.
void *input_allocate(size_t count, size_t size);

#endif
