// SPDX-License-Identifier: MIT
// The first error, which ends the program unless it has asked for error returns.
#ifndef DWM_LIBDWM_ERROR_H
#define DWM_LIBDWM_ERROR_H

#include <stdbool.h>

extern bool error_occurred;

// Both return false. The second is for an error that the user has been told of.
bool error_raise(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool error_follow(const char *reason);

#endif
