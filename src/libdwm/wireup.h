// SPDX-License-Identifier: MIT
// What libdwm asks of PMIx and MPI.
#ifndef DWM_LIBDWM_WIREUP_H
#define DWM_LIBDWM_WIREUP_H

#include <stdbool.h>
#include <stdint.h>

#include "wire/protocol.h"

typedef enum {
    WIREUP_MPI_ABSENT,
    WIREUP_MPI_UNSTARTED,
    WIREUP_MPI_RUNNING,
    WIREUP_MPI_FINISHED,
} wireup_mpi_t;

wireup_mpi_t wireup_mpi_state(void);

// Under the plugin, PMIx is a way to spare the root, and a failure is no error.

// Whether the step has PMIx, and this process can use it without breaking a later MPI_Init.
bool wireup_can_use_pmix(void);

typedef struct {
    uint32_t rank;
    char endpoint[WIRE_TEXT_BYTES]; // "" if PMIx failed
} wireup_peer_t;

// Every rank of the step must call this. Publishes `own` unless it is NULL, and fetches the peers' endpoints.
void wireup_exchange(const char *own, wireup_peer_t *peers, size_t count);

// Without the plugin, PMIx is the only way. A false result follows an error.

// The other ranks have `timeout_s` in which to come.
bool wireup_open(uint32_t timeout_s, uint32_t *rank, uint32_t *size);
// This rank's place among those of its node.
bool wireup_ask_place(uint32_t *local_id, uint32_t *local_tasks);
bool wireup_publish(const void *data, size_t size);
// Waits for all ranks, and for what they have published.
bool wireup_gather(void);
// Returns what that rank has published, to free; or NULL.
void *wireup_fetch(uint32_t rank, size_t *size);
// Call it soon, and before any exit: launchers kill the whole job if a client ends while it is connected.
void wireup_close(void);

// Raises the error for ranks that have not come.
bool wireup_give_up(uint32_t timeout_s);

#endif
