// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps bytes until they are needed: the first few MiB in memory, the rest in a file with no name.
#ifndef DWM_SDWM_RUN_SPOOL_H
#define DWM_SDWM_RUN_SPOOL_H

#include <stdio.h>

#include "common/codec.h"

// Start from {0}. All functions die if the file fails.
typedef struct {
    const char *folder; // NULL for $TMPDIR
    wire_writer_t memory;
    FILE *file;
    uint64_t file_bytes, flushed_bytes, live_bytes;
} spool_t;

typedef struct {
    uint64_t offset, size;
} extent_t;

// Dies unless a spool could use the folder.
void spool_check_folder(const char *folder);

extent_t spool_add(spool_t *spool, const void *data, size_t size);
// Both take any part of what one or more calls of spool_add have added.
void spool_read(spool_t *spool, extent_t extent, void *out);
void spool_drop(spool_t *spool, extent_t extent);
void spool_close(spool_t *spool);

// A long run of bytes is an array of extents. Replaying it gives the bytes in parts, until `take` returns
// false.
void spool_append(spool_t *spool, wire_writer_t *extents, const void *data, size_t size);
bool spool_replay(spool_t *spool, const wire_writer_t *extents, bool (*take)(const char *, size_t, void *),
                  void *argument);
// Frees the array, and returns how many bytes it stood for.
uint64_t spool_drop_all(spool_t *spool, wire_writer_t *extents);

#endif
