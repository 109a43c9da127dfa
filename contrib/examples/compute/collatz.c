// SPDX-License-Identifier: MIT
#include "collatz.h"

int64_t collatz_steps(int64_t lo, int64_t hi)
{
    int64_t steps = 0;
    for (int64_t start = lo; start < hi; start++)
        for (uint64_t n = start; n > 1; steps++)
            n = n & 1 ? 3 * n + 1 : n / 2;
    return steps;
}
