// SPDX-License-Identifier: GPL-2.0-or-later
// What is kept of a job's commands, in a few MiB however many there are, and the answer that is made of it.
// Pure.
#ifndef DWM_SERVICES_STATUS_DIGEST_H
#define DWM_SERVICES_STATUS_DIGEST_H

#include "overlay/parcel.h"
#include "services/status/messages.h"

typedef struct digest digest_t;

digest_t *digest_create(void);
void digest_destroy(digest_t *digest);

// These copy what they keep.
void digest_add_end(digest_t *digest, const status_command_t *command);
void digest_add_past_run(digest_t *digest, const status_work_t *run);

// Returns a `status_answer`, to drop. The lists are of the work that is open, and of all that runs.
parcel_t *digest_answer(const digest_t *digest, bytes_t open_works, bytes_t running, uint32_t most);

#endif
