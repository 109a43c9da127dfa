// SPDX-License-Identifier: GPL-2.0-or-later
// The commands of one call of `sdwm submit`, each with the ids that it alone comes after.
#ifndef DWM_SDWM_QUEUE_LIST_H
#define DWM_SDWM_QUEUE_LIST_H

#include "common/message.h"

typedef struct {
    wire_writer_t entries;
    uint64_t count;
    uint64_t lines; // of its file, up to the last that is not blank
} list_t;

void list_add(list_t *list, uint64_t line, bytes_t command, bytes_t ids);
// Reads the files of --file and --after-each, of which the second may be NULL. Dies at a mistake in them.
void list_read(list_t *list, const char *commands_file, const char *ids_file);
// Takes the next of a list's entries, and returns the number of its line.
uint64_t list_take(wire_reader_t *entries, bytes_t *command, bytes_t *ids);

#endif
