// SPDX-License-Identifier: MIT
// The exchange of brokers' endpoints through PMIx. libpmix is loaded only when it is to be used.
#ifndef DWM_LIBDWM_WIREUP_H
#define DWM_LIBDWM_WIREUP_H

#include <stdbool.h>
#include <stdint.h>

#include "wire/message.h"

// Whether the step has PMIx, and this process can use it without breaking a later MPI_Init.
bool wireup_can_use_pmix(void);

// Every rank calls this. Publishes `own` unless it is NULL, and fetches what `parent_rank` published unless
// that is WIRE_NO_RANK. Leaves `parent` empty if PMIx fails.
void wireup_exchange(const char *own, uint32_t parent_rank, char parent[WIRE_TEXT_BYTES]);

#endif
