// SPDX-License-Identifier: GPL-2.0-or-later
#include "verdict.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/clock.h"

static bool is_tracing;
static char failure[256];

void verdict_begin(bool traces)
{
    is_tracing = traces;
    *failure = '\0';
}

void verdict_trace(const char *format, ...)
{
    if (!is_tracing)
        return;
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%11.6f ", clock_now_s());
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

void verdict_fail(const char *format, ...)
{
    if (*failure)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure, sizeof failure, format, arguments);
    va_end(arguments);
    verdict_trace("FAILED: %s", failure);
}

const char *verdict_failure(void)
{
    return *failure ? failure : NULL;
}
