// SPDX-License-Identifier: GPL-2.0-or-later
// Follows the job's queue, and describes it as one more piece of work.
#ifndef DWM_SERVICES_STATUS_QUEUED_H
#define DWM_SERVICES_STATUS_QUEUED_H

#include "services/queue/queue.h"
#include "services/status/digest.h"

typedef struct queued queued_t;

// Each command's end goes to the digest.
queued_t *queued_follow(queue_t *queue, digest_t *digest);
// Adds to the two lists of digest_answer, unless the queue has never had a command.
void queued_list(const queued_t *queued, wire_writer_t *works, wire_writer_t *running);

#endif
