// SPDX-License-Identifier: MIT
// An MPI master-worker for a list of commands. The master is the last rank, on the fastest node, and serves
// while its own command runs. A worker asks one command ahead, except near the end.
#include "../examples/mpi/poll.h"
#include "farm-list.h"

enum {
    LAST_COMMANDS_PER_RANK = 8
};

static void lead(int count, int workers)
{
    bool is_running = false;
    for (int next = 0; next < count || workers > 0 || is_running;) {
        is_running = is_running && !list_await(WNOHANG);
        if (!is_running && next < count) {
            list_start(next++);
            is_running = true;
        }
        for (MPI_Status status; poll_message(&status); next++) {
            MPI_Recv(NULL, 0, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Send(&next, 1, MPI_INT, status.MPI_SOURCE, 0, MPI_COMM_WORLD);
            workers -= next >= count;
        }
        usleep(POLL_US);
    }
}

static void ask(int master)
{
    MPI_Send(NULL, 0, MPI_BYTE, master, 0, MPI_COMM_WORLD);
}

static void work(int count, int master)
{
    ask(master);
    for (int number;;) {
        while (!poll_message(MPI_STATUS_IGNORE))
            usleep(POLL_US);
        MPI_Recv(&number, 1, MPI_INT, master, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (number >= count)
            return;
        bool asks_ahead = count - number > LAST_COMMANDS_PER_RANK * (master + 1);
        if (asks_ahead)
            ask(master);
        list_start(number);
        list_await(0);
        if (!asks_ahead)
            ask(master);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: farm-mpi LIST");
    int count = list_read(argv[1]), rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == size - 1)
        lead(count, size - 1);
    else
        work(count, size - 1);
    return MPI_Finalize();
}
