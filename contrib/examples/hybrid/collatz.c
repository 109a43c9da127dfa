// SPDX-License-Identifier: MIT
// One loop for GPUs and CPUs: a node's first tasks take a device each, and the others compute by themselves.
#include <dwm.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../compute/collatz.h"
#include "../compute/input.h"
#include "device.h"

int main(int argc, char **argv)
{
    input_usage(argc == 2 || (argc == 3 && !strcmp(argv[2], "cpu")), "N [cpu]");
    int64_t n = input_integer("N", argv[1], 1, COLLATZ_MAX), steps, done = 0;
    dwm_init();
    const char *local = getenv("SLURM_LOCALID");
    device_t *device = device_open(local ? strtol(local, NULL, 10) : dwm_rank(), argc == 3);

    dwm_loop_t *loop = dwm_loop_begin(1, n + 1, DWM_REPEATABLE);
    dwm_loop_reduce(loop, &steps, 1, DWM_INT64, DWM_SUM);
    if (device)
        dwm_loop_least(loop, device_width(device));
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0; done += hi - lo)
        steps += device ? device_steps(device, lo, hi) : collatz_steps(lo, hi);
    dwm_loop_end(loop);

    fprintf(stderr, "rank %d: %" PRId64 " numbers on %s\n", dwm_rank(), done,
            device ? device_name(device) : "its CPU");
    if (dwm_rank() == 0)
        printf("%" PRId64 "\n", steps);
    dwm_finalize();
}
