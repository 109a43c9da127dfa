// SPDX-License-Identifier: MIT
// Counts the primes up to its argument.
//     cc -o primes primes.c $(pkg-config --cflags --libs dwm)
#include <dwm.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static int is_prime(int64_t n)
{
    for (int64_t divisor = 2; divisor * divisor <= n; divisor++)
        if (n % divisor == 0)
            return 0;
    return 1;
}

int main(int argc, char **argv)
{
    char *end = NULL;
    int64_t limit = argc == 2 ? strtoll(argv[1], &end, 10) : 0, count = 0;
    if (limit < 1 || limit == INT64_MAX || *end) {
        fputs("usage: primes LIMIT\n", stderr);
        return 2;
    }

    dwm_init();
    dwm_loop_t *loop = dwm_loop_begin(2, limit + 1, DWM_REPEATABLE);
    dwm_loop_reduce(loop, &count, 1, DWM_INT64, DWM_SUM);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        for (int64_t n = lo; n < hi; n++)
            count += is_prime(n);
    dwm_loop_end(loop);
    dwm_finalize();
    if (dwm_rank() == dwm_leader())
        printf("%" PRId64 "\n", count);
    return 0;
}
