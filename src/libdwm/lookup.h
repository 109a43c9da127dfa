// SPDX-License-Identifier: MIT
// An exchange among all ranks through the launcher's name service, for when a fence cannot be trusted.
//
// Under mpirun, PMIx's server answers PMIx_Finalize before it marks the rank as finalized. If the socket
// closes in between, it counts that rank as dead, and later fences end without one rank or never. So only the
// ranks' first meeting may use a fence. Later ones pass through one process, and so cost more in a large job.
#ifndef DWM_LIBDWM_LOOKUP_H
#define DWM_LIBDWM_LOOKUP_H

#include <stddef.h>
#include <stdint.h>

#include "libdwm/libpmix.h"

typedef enum {
    LOOKUP_ABSENT, // the launcher has no name service
    LOOKUP_BLANK,  // the ranks have not met before
    LOOKUP_USED,
} lookup_state_t;

// The other calls need a table that is not absent. A false result follows an error.
lookup_state_t lookup_open(const pmix_proc_t *self, uint32_t ranks);
// Every rank calls this after a meeting by fence. A failure is no error, since most jobs meet only once.
void lookup_note_fence(void);

bool lookup_post(const void *data, size_t size);
// Waits for what all ranks have posted. If some are missing at the end, it returns false with no error.
bool lookup_gather(uint32_t timeout_s);
// Returns what that rank has posted, to free; or NULL.
void *lookup_fetch(uint32_t rank, size_t *size);
// Harmless if no table is open.
void lookup_close(void);

#endif
