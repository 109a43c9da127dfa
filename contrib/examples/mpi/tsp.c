// SPDX-License-Identifier: MIT
#include "../compute/tsp.h"
#include "stealing.h"

int main(int argc, char **argv)
{
    tsp_t *tsp = tsp_from_arguments(argc, argv);
    MPI_Init(&argc, &argv);
    stealing_t search = stealing_begin(tsp->root, tsp->node_bytes, &tsp->bound);
    for (const void *node; (node = stealing_next(&search));)
        if (tsp_visit(tsp, node, stack_push, &search.stack))
            stealing_share_bound(&search);
    struct {
        long length;
        int rank;
    } best = {tsp->tour.length, search.rank};
    MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_LONG_INT, MPI_MINLOC, MPI_COMM_WORLD);
    int status = search.rank == best.rank ? tsp_print(tsp) : 0;
    MPI_Finalize();
    return status;
}
