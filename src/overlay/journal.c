// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/journal.h"

#include "overlay/need.h"

// Going by volume needs no timer, and bounds what the other end holds for a peer that keeps up.
enum {
    ACK_MESSAGES = 64,
    ACK_BYTES = 256 << 10,
};

parcel_t *journal_at(const journal_t *journal, uint64_t number)
{
    return journal->ring[number % journal->capacity];
}

static void grow(journal_t *journal)
{
    size_t capacity = journal->capacity ? 2 * journal->capacity : 8;
    parcel_t **ring = need(calloc(capacity, sizeof *ring));
    for (size_t i = 0; i < journal->capacity; i++)
        ring[(journal->acknowledged + i) % capacity] = journal_at(journal, journal->acknowledged + i);
    free(journal->ring);
    journal->ring = ring;
    journal->capacity = capacity;
}

void journal_keep(journal_t *journal, parcel_t *parcel)
{
    if (!journal->capacity || journal->sent - journal->acknowledged == journal->capacity)
        grow(journal);
    journal->ring[journal->sent++ % journal->capacity] = parcel_hold(parcel);
}

bool journal_acknowledge(journal_t *journal, uint64_t count)
{
    if (count > journal->sent)
        return false;
    while (journal->acknowledged < count)
        parcel_drop(journal_at(journal, journal->acknowledged++));
    return true;
}

void journal_clear(journal_t *journal)
{
    journal_acknowledge(journal, journal->sent);
    free(journal->ring);
    journal->ring = NULL;
    journal->capacity = 0;
}

bool journal_receive(journal_t *journal, size_t size)
{
    journal->received++;
    journal->owed_bytes += size;
    if (++journal->owed_messages < ACK_MESSAGES && journal->owed_bytes < ACK_BYTES)
        return false;
    journal->owed_messages = journal->owed_bytes = 0;
    return true;
}
