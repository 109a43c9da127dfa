// SPDX-License-Identifier: MIT
// Uses the given milliseconds of CPU time, its own start included, however long the node takes to supply
// them.
#include <stdlib.h>
#include <time.h>

static double used_ms(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return 1e3 * (double)used.tv_sec + 1e-6 * (double)used.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    double wanted_ms = strtod(argv[1], NULL);
    while (used_ms() < wanted_ms)
        continue;
    return 0;
}
