// SPDX-License-Identifier: MIT
#include "guided.h"

#include <stdlib.h>

#include "poll.h"

enum {
    ASK,
    CHUNK,
    RESULT,
    DONE
};

// A chunk is this fraction of an equal share of what is left. Plain guided self-scheduling, with 1, gives a
// slow node a first chunk that outlasts the whole loop.
static const int64_t PARTS = 16;

guided_t guided_begin(int64_t count, int result_bytes, guided_store_t *store, void *where)
{
    guided_t loop = {
        .result_bytes = result_bytes, .result = malloc(result_bytes), .store = store, .where = where};
    MPI_Comm_rank(MPI_COMM_WORLD, &loop.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &loop.size);
    loop.working = loop.size - 1;
    if (loop.rank == 0)
        loop.items[1] = count;
    else
        MPI_Send(NULL, 0, MPI_BYTE, 0, ASK, MPI_COMM_WORLD);
    return loop;
}

static void serve(guided_t *loop)
{
    for (MPI_Status status; poll_message(&status);) {
        MPI_Recv(loop->result, loop->result_bytes, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (status.MPI_TAG == ASK) {
            int64_t left = loop->items[1] - loop->items[0], parts = PARTS * loop->size;
            int64_t chunk[2] = {loop->items[0], loop->items[0] + (left + parts - 1) / parts};
            loop->items[0] = chunk[1];
            MPI_Send(chunk, 2, MPI_INT64_T, status.MPI_SOURCE, CHUNK, MPI_COMM_WORLD);
        } else if (status.MPI_TAG == RESULT) {
            loop->store(loop->where, loop->result);
        } else {
            loop->working--;
        }
    }
}

// Asks for the next chunk at once, so that it is here when this one is done.
static void take_chunk(guided_t *loop)
{
    while (!poll_message(MPI_STATUS_IGNORE))
        usleep(POLL_US);
    MPI_Recv(loop->items, 2, MPI_INT64_T, 0, CHUNK, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_BYTE, 0, loop->items[0] < loop->items[1] ? ASK : DONE, MPI_COMM_WORLD);
}

bool guided_next(guided_t *loop, int64_t *item)
{
    if (loop->rank == 0)
        for (serve(loop); loop->items[0] == loop->items[1] && loop->working > 0; serve(loop))
            usleep(POLL_US);
    else if (loop->items[0] == loop->items[1])
        take_chunk(loop);
    *item = loop->items[0]++;
    return *item < loop->items[1];
}

void guided_result(guided_t *loop, const void *result)
{
    if (loop->rank == 0)
        loop->store(loop->where, result);
    else
        MPI_Send(result, loop->result_bytes, MPI_BYTE, 0, RESULT, MPI_COMM_WORLD);
}
