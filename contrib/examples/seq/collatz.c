// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "../compute/collatz.h"
#include "../compute/input.h"

int main(int argc, char **argv)
{
    input_usage(argc == 2, "N");
    printf("%" PRId64 "\n", collatz_steps(1, 1 + input_integer("N", argv[1], 1, COLLATZ_MAX)));
}
