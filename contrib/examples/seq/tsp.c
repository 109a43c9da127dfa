// SPDX-License-Identifier: MIT
#include "../compute/tsp.h"
#include "../compute/stack.h"

int main(int argc, char **argv)
{
    tsp_t *tsp = tsp_from_arguments(argc, argv);
    node_stack_t stack = {.node_bytes = tsp->node_bytes};
    stack_push(&stack, tsp->root, tsp->node_bytes);
    for (const void *node; (node = stack_pop(&stack));)
        tsp_visit(tsp, node, stack_push, &stack);
    return tsp_print(tsp);
}
