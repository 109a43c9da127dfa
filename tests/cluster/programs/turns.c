// SPDX-License-Identifier: MIT
// usage: turns ACTION...
// Makes libdwm's calls in the order given. Built with -DWITH_MPI, it also knows "mpi" and "unmpi".
//
//   init, finalize
//   count        a loop and a broadcast, after which the leader prints "N ranks"
//   childless    fails if wait() finds a child; "reaper" first makes the process adopt orphans
//   !COMMAND     the last rank runs a shell command
//   crash        the last rank gets SIGKILL
#include <dwm.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static bool count(void)
{
    int64_t total;
    dwm_loop_t *loop = dwm_loop_begin(0, 1000, 0);
    dwm_loop_reduce(loop, &total, 1, DWM_INT64, DWM_SUM);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        total += hi - lo;
    dwm_loop_end(loop);
    int last = dwm_rank();
    dwm_bcast(&last, sizeof last, dwm_size() - 1);
    if (dwm_rank() == dwm_leader())
        printf("%d ranks\n", last + 1);
    return fflush(stdout) == 0 && total == 1000;
}

static bool act(const char *action)
{
    if (strcmp(action, "init") == 0)
        return dwm_init() == 0;
    if (strcmp(action, "finalize") == 0)
        return dwm_finalize() == 0;
    if (strcmp(action, "count") == 0)
        return count();
    if (strcmp(action, "reaper") == 0)
        return prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    if (strcmp(action, "childless") == 0)
        return waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD;
    if (strcmp(action, "crash") == 0)
        return dwm_rank() < dwm_size() - 1 || raise(SIGKILL) == 0;
#ifdef WITH_MPI
    if (strcmp(action, "mpi") == 0)
        return MPI_Init(NULL, NULL) == MPI_SUCCESS;
    if (strcmp(action, "unmpi") == 0)
        return MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS && MPI_Finalize() == MPI_SUCCESS;
#endif
    return *action == '!' && (dwm_rank() < dwm_size() - 1 || system(action + 1) == 0);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (!act(argv[i])) {
            fprintf(stderr, "turns: %s failed\n", argv[i]);
            return 3;
        }
    }
    return 0;
}
