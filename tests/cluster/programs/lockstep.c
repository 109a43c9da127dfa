// SPDX-License-Identifier: GPL-2.0-or-later
// A plain MPI program whose ranks work and then meet, over and over. Each prints its own time in MPI:
//
//     rank 1 on n2: 1.520 of 2.000 s in MPI, share 0.760
//
// usage: lockstep [KEY=VALUE...]
//   iterations=100
//   work_us=10000   CPU time of each rank in each iteration
//   total_us=N      instead: CPU time of all ranks together in each iteration, split evenly
//   uneven=1        the rank `heavy` has this many times the work of each other rank
//   heavy=0
//   bytes=0         sent to the next rank in each iteration
//   sleep_us=0      slept in each iteration, outside MPI
//   nap_us=0        slept in each iteration inside MPI, in the reduction's callback
//   late_us=0       rank `heavy` sleeps this long before MPI_Init
//   linger_us=0     and this long before MPI_Finalize
//   thread=0        with 1, a second thread makes the calls while the first waits for it
// Built with -fopenmp, each of a rank's threads does the work.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double iterations = 100, work_us = 10000, total_us, uneven = 1, heavy, bytes, sleep_us, nap_us,
              late_us, linger_us, thread;

static void read_option(const char *word)
{
    static const struct {
        const char *key;
        double *value;
    } options[] = {{"iterations=", &iterations}, {"work_us=", &work_us}, {"total_us=", &total_us},
                   {"uneven=", &uneven},         {"heavy=", &heavy},     {"bytes=", &bytes},
                   {"sleep_us=", &sleep_us},     {"nap_us=", &nap_us},   {"late_us=", &late_us},
                   {"linger_us=", &linger_us},   {"thread=", &thread}};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        size_t length = strlen(options[i].key);
        if (strncmp(word, options[i].key, length) == 0) {
            *options[i].value = strtod(word + length, NULL);
            return;
        }
    }
    fprintf(stderr, "lockstep: unknown option %s\n", word);
    exit(2);
}

static double cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void work(double us)
{
#ifdef _OPENMP
#pragma omp parallel
#endif
    for (double end_us = cpu_us() + us; cpu_us() < end_us;)
        for (volatile int i = 0; i < 5000; i++) {
        }
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's
static void add_after_nap(void *in, void *sum, int *count, MPI_Datatype *type)
{
    usleep((useconds_t)nap_us);
    *(double *)sum += *(double *)in;
}

static void *iterate(void *unused)
{
    int rank, ranks, size = (int)bytes;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Op add = MPI_SUM;
    if (nap_us > 0)
        MPI_Op_create(add_after_nap, 1, &add);
    double own_us = total_us > 0 ? total_us / (ranks - 1 + uneven) : work_us;
    if (rank == (int)heavy)
        own_us *= uneven;
    char *out = calloc(2, (size_t)size + 1), host[256] = "";
    if (!out)
        MPI_Abort(MPI_COMM_WORLD, 1);

    double began_s = MPI_Wtime(), mpi_s = 0, one = 1, sum;
    for (int i = 0; i < (int)iterations; i++) {
        work(own_us);
        if (sleep_us > 0)
            usleep((useconds_t)sleep_us);
        double entered_s = MPI_Wtime();
        if (size > 0)
            MPI_Sendrecv(out, size, MPI_BYTE, (rank + 1) % ranks, 0, out + size, size, MPI_BYTE,
                         (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(&one, &sum, 1, MPI_DOUBLE, add, MPI_COMM_WORLD);
        mpi_s += MPI_Wtime() - entered_s;
    }
    double all_s = MPI_Wtime() - began_s;
    gethostname(host, sizeof host - 1);
    printf("rank %d on %s: %.3f of %.3f s in MPI, share %.3f\n", rank, host, mpi_s, all_s, mpi_s / all_s);
    fflush(stdout);
    free(out);
    return NULL;
}

// Before MPI_Init, only the launcher's variables tell.
static int launchers_rank(void)
{
    const char *rank = getenv("PMIX_RANK") ? getenv("PMIX_RANK") : getenv("PMI_RANK");
    return rank ? (int)strtol(rank, NULL, 10) : 0;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        read_option(argv[i]);
    if (late_us > 0 && launchers_rank() == (int)heavy)
        usleep((useconds_t)late_us);
    int provided;
    MPI_Init_thread(&argc, &argv, thread > 0 ? MPI_THREAD_SERIALIZED : MPI_THREAD_FUNNELED, &provided);
    pthread_t second;
    if (thread > 0 && pthread_create(&second, NULL, iterate, NULL) == 0)
        pthread_join(second, NULL);
    else
        iterate(NULL);
    if (linger_us > 0 && launchers_rank() == (int)heavy)
        usleep((useconds_t)linger_us);
    MPI_Finalize();
    return 0;
}
