// SPDX-License-Identifier: MIT
#include "libdwm/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "libdwm/connection.h"
#include "libdwm/dwm.h"
#include "wire/protocol.h"

bool error_occurred;
static bool returns;
static char cause[WIRE_TEXT_BYTES];

void dwm_return_errors(int yes)
{
    returns = yes;
}

const char *dwm_error(void)
{
    return cause;
}

bool error_follow(const char *reason)
{
    if (!error_occurred)
        snprintf(cause, sizeof cause, "%s", reason);
    error_occurred = true;
    connection_abandon(cause);
    if (!returns)
        exit(EXIT_FAILURE);
    return false;
}

bool error_raise(const char *format, ...)
{
    char reason[WIRE_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (!returns)
        fprintf(stderr, "dwm: error: %s\n", reason);
    return error_follow(reason);
}
