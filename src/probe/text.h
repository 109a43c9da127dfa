// SPDX-License-Identifier: GPL-2.0-or-later
#ifndef DWM_PROBE_TEXT_H
#define DWM_PROBE_TEXT_H

#include <sys/types.h>

// Reads the start of a /proc or /sys file into `text`, and terminates it. Returns its length; 0 on failure.
size_t probe_read(char *text, size_t size, const char *path_format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
