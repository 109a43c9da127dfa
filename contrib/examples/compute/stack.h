// SPDX-License-Identifier: MIT
// The nodes that a depth-first search has yet to visit.
#ifndef STACK_H
#define STACK_H

#include <stddef.h>

// Set `node_bytes`, and the rest to zero.
typedef struct {
    size_t node_bytes, count, room;
    char *nodes; // the oldest first
} node_stack_t;

// Makes room for more nodes on top, and returns it.
void *stack_extend(node_stack_t *stack, size_t count);
// Its type is that of a kernel's `put`.
void stack_push(void *stack, const void *node, size_t size);
// Returns the top node, or NULL. The next push may overwrite it.
const void *stack_pop(node_stack_t *stack);

#endif
