// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "../compute/stack.h"
#include "../compute/uts.h"

int main(int argc, char **argv)
{
    uts_t tree = uts_from_arguments(argc, argv);
    int64_t count = 0;
    node_stack_t stack = {.node_bytes = sizeof tree.root};
    stack_push(&stack, &tree.root, sizeof tree.root);
    for (const void *node; (node = stack_pop(&stack));)
        count += uts_visit(&tree, node, stack_push, &stack);
    printf("%" PRId64 "\n", count);
}
