// SPDX-License-Identifier: MIT
// usage: bcast BYTES
// Prints the seconds from a barrier until every rank has rank 0's bytes: with MPI_Bcast if it is built with
// -DWITH_MPI, else with dwm_bcast.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_MPI
#include <mpi.h>

static int begin(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

#define broadcast(data, size) MPI_Bcast(data, (int)(size), MPI_BYTE, 0, MPI_COMM_WORLD)
#define barrier() MPI_Barrier(MPI_COMM_WORLD)
#define end MPI_Finalize
#else
#include <dwm.h>

static int begin(void)
{
    dwm_init();
    return dwm_rank();
}

#define broadcast(data, size) dwm_bcast(data, size, 0)
#define barrier() dwm_bcast(NULL, 0, 0)
#define end dwm_finalize
#endif

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    size_t size = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    char *data = size ? malloc(size) : NULL;
    if (!data)
        return 2;
    int rank = begin();
    memset(data, rank + 1, size);
    barrier();
    double began_s = now_s();
    broadcast(data, size);
    barrier();
    if (rank == 0)
        printf("%.4f\n", now_s() - began_s);
    int is_wrong = data[0] != 1 || memcmp(data, data + 1, size - 1) != 0;
    free(data);
    return end() || is_wrong;
}
