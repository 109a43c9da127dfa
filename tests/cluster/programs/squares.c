// SPDX-License-Identifier: MIT
// Prints the sum of the squares below its argument. Built with -DWITH_MPI, it is also an MPI program.
#include <dwm.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static void add(int rank, const void *data, size_t size, void *total)
{
    int64_t part;
    memcpy(&part, data, sizeof part);
    *(int64_t *)total += part;
}

static int64_t sum_squares(int64_t count)
{
    int64_t total = 0;
    dwm_loop_t *loop = dwm_loop_begin(0, count, 0);
    dwm_loop_gather(loop, add, &total);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;) {
        int64_t part = 0;
        for (int64_t i = lo; i < hi; i++)
            part += i * i;
        dwm_loop_result(loop, &part, sizeof part);
    }
    dwm_loop_end(loop);
    dwm_bcast(&total, sizeof total, 0);
    return total;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
#endif
    dwm_init();
    int64_t total = sum_squares(strtoll(argv[1], NULL, 10));
    // The last rank has the total only if the broadcast worked.
    if (dwm_rank() == dwm_size() - 1)
        printf("%" PRId64 "\n", total);
    dwm_finalize();
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    return 0;
}
