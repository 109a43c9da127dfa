// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "../compute/queens.h"

int main(int argc, char **argv)
{
    int n = queens_from_arguments(argc, argv);
    int64_t count = 0;
    for (int64_t i = 0; i < queens_openings(n); i++)
        count += queens_count(n, i);
    printf("%" PRId64 "\n", count);
}
