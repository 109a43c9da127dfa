// SPDX-License-Identifier: GPL-2.0-or-later
// A list of commands, one to a line.
#ifndef DWM_SDWM_RUN_LIST_H
#define DWM_SDWM_RUN_LIST_H

#include <stdio.h>

#include "wire/codec.h"

enum {
    LIST_MAX_LINE_BYTES = 1 << 20
};

typedef struct {
    uint64_t line;
    const char *text;
} list_command_t;

// Reads a list and packs its commands for the journey to other ranks. Skips a byte-order mark, blank lines
// and comments, and accepts CRLF. Returns NULL, or what is wrong and the `*line` on which.
const char *list_pack(FILE *file, wire_writer_t *packed, uint64_t *line);

// Returns an array to free(), which points into `packed`; or NULL if memory runs out.
list_command_t *list_unpack(const void *packed, size_t size, size_t *count);

#endif
