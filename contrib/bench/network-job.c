// SPDX-License-Identifier: GPL-2.0-or-later
// usage: network-job ROUNDS BYTES SWEEPS
// Like a spectral solver, each round relaxes this rank's rows SWEEPS times and transposes the matrix, which
// sends BYTES to every other rank. Prints the seconds in all, and the slowest rank's in computing.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void relax(double *cells, long count, long sweeps)
{
    for (long sweep = 0; sweep < sweeps; sweep++)
        for (long i = 1; i + 1 < count; i++)
            cells[i] = (cells[i - 1] + cells[i + 1]) / 2;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long block = argc == 4 ? atol(argv[2]) / (long)sizeof(double) : 0, count = block * size;
    double *cells = block > 0 ? calloc(count, sizeof *cells) : NULL;
    if (!cells) {
        fputs("usage: network-job ROUNDS BYTES SWEEPS\n", stderr);
        return MPI_Abort(MPI_COMM_WORLD, 2);
    }
    for (long i = 0; i < count; i++)
        cells[i] = 1 + (rank + i) % 7;
    // The first exchange makes the connections.
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DOUBLE, cells, block, MPI_DOUBLE, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    double start_s = MPI_Wtime(), compute_s = 0, slowest_s;
    for (long round = atol(argv[1]); round > 0; round--) {
        compute_s -= MPI_Wtime();
        relax(cells, count, atol(argv[3]));
        compute_s += MPI_Wtime();
        MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DOUBLE, cells, block, MPI_DOUBLE, MPI_COMM_WORLD);
    }
    MPI_Reduce(&compute_s, &slowest_s, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.3f %.3f\n", MPI_Wtime() - start_s, slowest_s);
    free(cells);
    return MPI_Finalize();
}
