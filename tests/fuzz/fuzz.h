// SPDX-License-Identifier: GPL-2.0-or-later
// What the fuzz targets share. libFuzzer calls a target under contrib/fuzz, and driver.c under make check.
#ifndef DWM_TESTS_FUZZ_H
#define DWM_TESTS_FUZZ_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void fuzz_fail(const char *property, const char *file, int line);
#define fuzz_assert(property) ((property) ? (void)0 : fuzz_fail(#property, __FILE__, __LINE__))

// The bytes and a NUL, to free().
char *fuzz_text(const void *data, size_t size);
// Writes a file in a scratch folder, which becomes the current one, and returns `name`.
const char *fuzz_file(const char *name, const void *data, size_t size);
// Makes a local listener, and returns a socket that has called it. Neither blocks.
int fuzz_connect(int *listener);
// Whether the text is one line that cannot drive a terminal.
bool fuzz_is_printable(const char *text);

// Whether a figure has come back, to six digits. An unknown one must stay unknown.
static inline bool fuzz_is_near(double before, double after)
{
    return isnan(before) ? isnan(after) : before == after || fabs(before - after) <= 1e-5 * fabs(before);
}

// For code that exits on bad input; link with --wrap=exit. Returns the exit status, or -1 if `body` returned.
// What it holds at an exit is no leak.
int fuzz_catch_exit(void (*body)(void *context), void *context);

#endif
