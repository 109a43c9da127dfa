// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the output of submitted commands in one nameless file, until a wait takes it.
#ifndef DWM_SERVICES_QUEUE_SPOOL_H
#define DWM_SERVICES_QUEUE_SPOOL_H

#include <sys/types.h>

#include "common/message.h"

enum {
    SPOOL_PIECE_BYTES = 64 << 10
};

// Start from {0}.
typedef struct {
    bool is_open;
    int file;
    off_t end;
    uint64_t outputs; // that have anything in it
} spool_t;

// One command's. It is a chain of pieces in the file, so its size in memory is fixed. Start from {0}.
typedef struct {
    off_t first, last; // each 1 more than the piece's place
} spooled_t;

// Returns an errno, or 0.
int spool_add(spool_t *spool, spooled_t *output, uint8_t stream, bytes_t data);
// Reads the piece at `*place`, which starts as the output's `first`, and moves on. After the last it is 0.
// Returns the size, or -1 and errno.
ssize_t spool_read(const spool_t *spool, off_t *place, uint8_t *stream, uint8_t data[SPOOL_PIECE_BYTES]);
void spool_drop(spool_t *spool, spooled_t *output);
// Where the file is.
const char *spool_folder(void);

#endif
