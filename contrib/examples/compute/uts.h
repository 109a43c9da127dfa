// SPDX-License-Identifier: MIT
// Unbalanced Tree Search: counts the nodes of a tree in which a node's hash decides how many children it has,
// so that nobody can tell the size of a subtree without visiting it.
#ifndef UTS_H
#define UTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t hash[20];
    int32_t depth, children;
} uts_node_t;

typedef struct {
    bool is_binomial;
    double b, q, log_continue;
    int m, depth;
    uts_node_t root;
} uts_t;

typedef void uts_put_t(void *where, const void *node, size_t size);

uts_t uts_from_arguments(int argc, char **argv);
// Visits the node and up to a few thousand below it, and returns how many. Gives the subtrees that it leaves
// to `put`. One node alone, a single hash, would be too little work to be worth sharing.
int64_t uts_visit(const uts_t *tree, const uts_node_t *node, uts_put_t *put, void *where);

#endif
