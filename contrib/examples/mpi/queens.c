// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "../compute/queens.h"
#include "guided.h"

int main(int argc, char **argv)
{
    int n = queens_from_arguments(argc, argv);
    int64_t count = 0, total;
    MPI_Init(&argc, &argv);
    guided_t loop = guided_begin(queens_openings(n), 0, NULL, NULL);
    for (int64_t i; guided_next(&loop, &i);)
        count += queens_count(n, i);
    MPI_Reduce(&count, &total, 1, MPI_INT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (loop.rank == 0)
        printf("%" PRId64 "\n", total);
    MPI_Finalize();
}
