// SPDX-License-Identifier: MIT
#include "input.h"

#include <err.h>
#include <stdlib.h>

void input_usage(int is_right, const char *arguments)
{
    if (!is_right)
        errx(2, "the arguments are: %s", arguments);
}

long input_integer(const char *name, const char *text, long least, long most)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < least || value > most)
        errx(2, "%s must be a whole number from %ld to %ld, not \"%s\"", name, least, most, text);
    return value;
}

double input_real(const char *name, const char *text, double least, double most)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= least && value <= most))
        errx(2, "%s must be a number from %g to %g, not \"%s\"", name, least, most, text);
    return value;
}

void *input_allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        err(1, "cannot allocate %zu times %zu bytes", count, size);
    return memory;
}
