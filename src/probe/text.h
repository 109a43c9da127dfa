// SPDX-License-Identifier: GPL-2.0-or-later
#ifndef DWM_PROBE_TEXT_H
#define DWM_PROBE_TEXT_H

#include <stdbool.h>
#include <sys/types.h>

// Reads the start of a /proc or /sys file into `text`, and terminates it. Returns its length; 0 on failure.
size_t probe_read(char *text, size_t size, const char *path_format, ...)
    __attribute__((format(printf, 3, 4)));
// Writes to a file that exists, in one call, as those of /sys want. Returns false, with errno, on failure.
bool probe_write(const char *folder, const char *file, const char *text);

#endif
