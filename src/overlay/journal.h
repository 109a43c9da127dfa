// SPDX-License-Identifier: GPL-2.0-or-later
// One end of the stream between the root and a node. It keeps each message until the other end has
// acknowledged it, so that what a lost relay held can be sent again. Messages are numbered from 0.
#ifndef DWM_OVERLAY_JOURNAL_H
#define DWM_OVERLAY_JOURNAL_H

#include <stdbool.h>

#include "overlay/parcel.h"

// Start from {0}.
typedef struct {
    uint64_t acknowledged, sent; // it holds the numbers from the first up to the second
    parcel_t **ring;
    size_t capacity;

    uint64_t received;
    size_t owed_messages, owed_bytes; // since this end's last acknowledgement
} journal_t;

// Becomes one more holder of `parcel`.
void journal_keep(journal_t *journal, parcel_t *parcel);
parcel_t *journal_at(const journal_t *journal, uint64_t number);
// The other end has this many. Returns false if that is more than were sent.
bool journal_acknowledge(journal_t *journal, uint64_t count);
void journal_clear(journal_t *journal);

// Counts a received message, and returns whether to acknowledge `received` now.
bool journal_receive(journal_t *journal, size_t size);

#endif
