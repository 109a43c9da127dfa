// SPDX-License-Identifier: MIT
#include "stealing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "poll.h"

enum {
    HUNGRY,
    NODES,
    BOUND
};

static const size_t GIFT_BYTES = 256 << 10;

stealing_t stealing_begin(const void *root, size_t node_bytes, double *bound)
{
    stealing_t search = {.stack.node_bytes = node_bytes, .bound = bound};
    MPI_Comm_rank(MPI_COMM_WORLD, &search.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &search.size);
    search.peers = calloc(search.size, sizeof *search.peers);
    // Sends are buffered, or two ranks that gave to each other would wait for ever.
    MPI_Buffer_attach(malloc(4 * GIFT_BYTES * search.size), 4 * GIFT_BYTES * search.size);
    if (search.rank == 0)
        stack_push(&search.stack, root, node_bytes);
    return search;
}

static void send(stealing_t *search, int peer, int tag, const void *data, size_t size)
{
    MPI_Bsend(data, size, MPI_BYTE, peer, tag, MPI_COMM_WORLD);
    search->sent++;
}

void stealing_share_bound(stealing_t *search)
{
    for (int peer = 0; peer < search->size; peer++)
        if (peer != search->rank)
            send(search, peer, BOUND, search->bound, sizeof(double));
}

static void receive(stealing_t *search)
{
    for (MPI_Status status; poll_message(&status); search->received++) {
        int size, peer = status.MPI_SOURCE, tag = status.MPI_TAG;
        double bound;
        MPI_Get_count(&status, MPI_BYTE, &size);
        void *data = tag == NODES ? stack_extend(&search->stack, size / search->stack.node_bytes) : &bound;
        MPI_Recv(data, size, MPI_BYTE, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (tag == HUNGRY)
            search->peers[peer].is_hungry = true;
        else if (tag == NODES)
            search->peers[peer].was_asked = false;
        else
            *search->bound = fmin(*search->bound, bound);
    }
}

static void feed(stealing_t *search)
{
    node_stack_t *stack = &search->stack;
    for (int peer = 0; peer < search->size && stack->count > 1; peer++) {
        if (search->peers[peer].is_hungry) {
            size_t count = MIN(stack->count / 2, GIFT_BYTES / stack->node_bytes);
            send(search, peer, NODES, stack->nodes, count * stack->node_bytes);
            stack->count -= count;
            memmove(stack->nodes, stack->nodes + count * stack->node_bytes, stack->count * stack->node_bytes);
            search->peers[peer].is_hungry = false;
        }
    }
}

// Mattern's four counters. Ranks add up their counts of messages again and again, each taking part only while
// it is idle. The search is over when one sum has as many sent as the one before it had received.
static bool is_over(stealing_t *search)
{
    static MPI_Request wave = MPI_REQUEST_NULL;
    static int64_t sums[2] = {0, -1}, received_before = -1;
    int has_ended;
    MPI_Test(&wave, &has_ended, MPI_STATUS_IGNORE);
    if (!has_ended || sums[0] == received_before)
        return has_ended;
    received_before = sums[1];
    sums[0] = search->sent;
    sums[1] = search->received;
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not know that MPI_Test ends a request
    MPI_Iallreduce(MPI_IN_PLACE, sums, 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD, &wave);
    return false;
}

static void await_nodes(stealing_t *search)
{
    for (int peer = 0; peer < search->size; peer++) {
        if (peer != search->rank && !search->peers[peer].was_asked)
            send(search, peer, HUNGRY, NULL, 0);
        search->peers[peer].was_asked = true;
    }
    for (receive(search); search->stack.count == 0 && !is_over(search); receive(search))
        usleep(POLL_US);
}

const void *stealing_next(stealing_t *search)
{
    if (search->stack.count == 0) {
        await_nodes(search);
    } else if (MPI_Wtime() > search->poll_at_s) {
        receive(search);
        feed(search);
        search->poll_at_s = MPI_Wtime() + POLL_US * 1e-6;
    }
    return stack_pop(&search->stack);
}
