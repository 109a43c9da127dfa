// SPDX-License-Identifier: MIT
#include "stack.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

void *stack_extend(node_stack_t *stack, size_t count)
{
    stack->count += count;
    if (stack->count > stack->room) {
        stack->room = 2 * stack->count;
        char *nodes = reallocarray(stack->nodes, stack->room, stack->node_bytes);
        if (!nodes)
            err(1, "cannot keep %zu nodes", stack->room);
        stack->nodes = nodes;
    }
    return stack->nodes + (stack->count - count) * stack->node_bytes;
}

void stack_push(void *stack, const void *node, size_t size)
{
    memcpy(stack_extend(stack, 1), node, size);
}

const void *stack_pop(node_stack_t *stack)
{
    return stack->count ? stack->nodes + --stack->count * stack->node_bytes : NULL;
}
