// SPDX-License-Identifier: MIT
// Master and workers, with guided chunks. Rank 0 is the master, and computes between messages.
#ifndef GUIDED_H
#define GUIDED_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

typedef void guided_store_t(void *where, const void *result);

typedef struct {
    int rank, size;
    int64_t items[2]; // from and up to: the master's unassigned ones, or a worker's chunk
    int working;      // workers that have not said that they are done
    int result_bytes;
    void *result, *where;
    guided_store_t *store;
} guided_t;

// A loop over 0 <= item < count. Rank 0 passes each result to `store`.
guided_t guided_begin(int64_t count, int result_bytes, guided_store_t *store, void *where);
// On rank 0, returns false only when all results are stored.
bool guided_next(guided_t *loop, int64_t *item);
void guided_result(guided_t *loop, const void *result);

#endif
