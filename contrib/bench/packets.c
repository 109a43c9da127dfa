// SPDX-License-Identifier: GPL-2.0-or-later
// usage: packets pool|loop
// Times libdwm on work that costs nothing, beside what a program would do without it. Rank 0 prints one line
// for each figure.
#include <dwm.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEPTH = 25, // of a binary tree
    LOOPS = 2001,
};

static void expect(int holds)
{
    if (!holds) {
        fputs("packets: wrong total\n", stderr);
        exit(EXIT_FAILURE);
    }
}

static void say(const char *what, double figure)
{
    if (dwm_rank() == 0)
        printf("%s\t%.3f\n", what, figure);
}

// In millions of packets a second for each task.
static double time_pool(unsigned flags)
{
    int64_t count;
    double began_s = MPI_Wtime();
    dwm_pool_t *pool = dwm_pool_begin(flags);
    dwm_pool_reduce(pool, &count, 1, DWM_INT64, DWM_SUM);
    if (dwm_rank() == 0)
        dwm_pool_put(pool, &(int){DEPTH}, sizeof(int), 0);
    const void *packet;
    for (size_t size; dwm_pool_next(pool, &packet, &size) > 0; count++) {
        int depth = *(const int *)packet - 1;
        for (int child = 0; depth > 0 && child < 2; child++)
            dwm_pool_put(pool, &depth, sizeof depth, 0);
    }
    dwm_pool_end(pool);
    expect(count == (1 << DEPTH) - 1);
    return (double)count / (MPI_Wtime() - began_s) / dwm_size() / 1e6;
}

// Rank 0 answers each request with the next item, for a second.
static double time_master_worker(void)
{
    double began_s = MPI_Wtime();
    int64_t item = 0, items = 0;
    MPI_Status status;
    for (int workers = dwm_size() - 1; dwm_rank() == 0 && workers > 0; workers -= item < 0) {
        MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        item = items % 1024 || MPI_Wtime() < began_s + 1 ? items++ : -1;
        MPI_Send(&item, 1, MPI_INT64_T, status.MPI_SOURCE, 0, MPI_COMM_WORLD);
    }
    while (dwm_rank() > 0 && item >= 0)
        MPI_Sendrecv(NULL, 0, MPI_BYTE, 0, 0, &item, 1, MPI_INT64_T, 0, 0, MPI_COMM_WORLD, &status);
    return (double)items / (MPI_Wtime() - began_s) / dwm_size() / 1e6;
}

static void dwm_round(int64_t items)
{
    int64_t count;
    dwm_loop_t *loop = dwm_loop_begin(0, items, 0);
    dwm_loop_reduce(loop, &count, 1, DWM_INT64, DWM_SUM);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        count += hi - lo;
    dwm_loop_end(loop);
    expect(count == items);
}

static void mpi_round(int64_t items)
{
    int64_t count = items / dwm_size() + (dwm_rank() < items % dwm_size());
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    expect(count == items);
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_ms(void (*round)(int64_t), int64_t items)
{
    double times_s[LOOPS];
    for (int i = 0; i < LOOPS; i++) {
        double began_s = MPI_Wtime();
        round(items);
        times_s[i] = MPI_Wtime() - began_s;
    }
    qsort(times_s, LOOPS, sizeof *times_s, by_value);
    return 1000 * times_s[LOOPS / 2];
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    dwm_init();
    if (argc == 2 && strcmp(argv[1], "pool") == 0) {
        say("pool", time_pool(0));
        say("repeatable pool", time_pool(DWM_REPEATABLE));
        say("MPI master-worker", time_master_worker());
    } else {
        say("loop of no items", median_ms(dwm_round, 0));
        say("loop of 1000 empty items", median_ms(dwm_round, 1000));
        say("MPI_Allreduce alone", median_ms(mpi_round, 1000));
    }
    dwm_finalize();
    return MPI_Finalize();
}
