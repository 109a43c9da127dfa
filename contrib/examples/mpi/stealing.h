// SPDX-License-Identifier: MIT
// Work stealing over lifelines. Each rank searches depth first. One that runs out tells the others once, and
// each sends it the older half of its stack as soon as it has two nodes.
#ifndef STEALING_H
#define STEALING_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

#include "../compute/stack.h"

typedef struct {
    int rank, size;
    node_stack_t stack;
    double *bound;
    struct {
        bool is_hungry, was_asked;
    } * peers;
    int64_t sent, received; // messages
    double poll_at_s;
} stealing_t;

// Rank 0 starts with `root`. `bound` may be NULL; else the other ranks' news lowers it.
stealing_t stealing_begin(const void *root, size_t node_bytes, double *bound);
// As stack_pop, but returns NULL only when no rank has a node left.
const void *stealing_next(stealing_t *search);
void stealing_share_bound(stealing_t *search);

#endif
