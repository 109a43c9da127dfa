// SPDX-License-Identifier: GPL-2.0-or-later
// What the root has to tell a run's client, in order. A client that falls behind normally holds its commands
// up. Where another run cannot do without their slots, what it has yet to take waits in a nameless file.
#ifndef DWM_SERVICES_COMMANDS_OUTBOX_H
#define DWM_SERVICES_COMMANDS_OUTBOX_H

#include <stdio.h>
#include <sys/types.h>

#include "overlay/root.h"

// Start with only the first two set.
typedef struct {
    root_t *root;
    uint32_t client;
    uint64_t untaken_bytes; // of the replies that it has been sent
    int file;
    off_t first, end; // of what waits there; the file is open unless `end` is 0
    int error;        // of the file. Nothing is sent after one.
} outbox_t;

// `reply_bytes` is what the client will confirm for this message. With `may_wait`, it is kept back from a
// client that has fallen behind.
void outbox_send(outbox_t *outbox, message_t message, size_t reply_bytes, bool may_wait);
void outbox_confirm(outbox_t *outbox, uint64_t reply_bytes);
bool outbox_has_waiting(const outbox_t *outbox);
// Drops what waits, and forgets an error.
void outbox_clear(outbox_t *outbox);
// Where the file is.
const char *outbox_folder(void);

#endif
