// SPDX-License-Identifier: MIT
// Waiting without spinning. MPI's blocking calls spin, which takes CPU time from whatever shares the node.
#ifndef POLL_H
#define POLL_H

#include <mpi.h>
#include <stdbool.h>
#include <unistd.h>

// A rank that waits looks for messages this often.
enum {
    POLL_US = 1000
};

// Open MPI reads the network only after a probe has failed, so one failure proves nothing.
static inline bool poll_message(MPI_Status *status)
{
    int found = 0;
    for (int tries = 0; tries < 2 && !found; tries++)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, status);
    return found;
}

#endif
