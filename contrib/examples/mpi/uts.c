// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "../compute/uts.h"
#include "stealing.h"

int main(int argc, char **argv)
{
    uts_t tree = uts_from_arguments(argc, argv);
    int64_t count = 0, total;
    MPI_Init(&argc, &argv);
    stealing_t search = stealing_begin(&tree.root, sizeof tree.root, NULL);
    for (const void *node; (node = stealing_next(&search));)
        count += uts_visit(&tree, node, stack_push, &search.stack);
    MPI_Reduce(&count, &total, 1, MPI_INT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (search.rank == 0)
        printf("%" PRId64 "\n", total);
    MPI_Finalize();
}
