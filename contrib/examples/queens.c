// SPDX-License-Identifier: MIT
// A loop with a sum. It survives the loss of any task, since the leader prints.
#include <dwm.h>
#include <inttypes.h>
#include <stdio.h>

#include "compute/queens.h"

int main(int argc, char **argv)
{
    int n = queens_from_arguments(argc, argv);
    int64_t count = 0;
    dwm_init();
    dwm_loop_t *loop = dwm_loop_begin(0, queens_openings(n), DWM_REPEATABLE);
    dwm_loop_reduce(loop, &count, 1, DWM_INT64, DWM_SUM);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        for (int64_t i = lo; i < hi; i++)
            count += queens_count(n, i);
    dwm_loop_end(loop);
    if (dwm_rank() == dwm_leader())
        printf("%" PRId64 "\n", count);
    dwm_finalize();
}
