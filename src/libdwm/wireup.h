// SPDX-License-Identifier: MIT
// The exchange of brokers' endpoints through PMIx. libpmix is loaded only when it is to be used.
#ifndef DWM_LIBDWM_WIREUP_H
#define DWM_LIBDWM_WIREUP_H

#include <stdbool.h>
#include <stdint.h>

#include "wire/message.h"

// Whether the step has PMIx, and this process can use it without breaking a later MPI_Init.
bool wireup_can_use_pmix(void);

typedef struct {
    uint32_t rank;
    char endpoint[WIRE_TEXT_BYTES]; // "" if PMIx failed
} wireup_peer_t;

// Every rank of the step must call this. Publishes `own` unless it is NULL, and fetches the peers' endpoints.
void wireup_exchange(const char *own, wireup_peer_t *peers, size_t count);

#endif
