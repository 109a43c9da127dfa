// SPDX-License-Identifier: MIT
// Prints a TSPLIB file of cities at random places. A seed gives the same file on every machine.
#include <stdio.h>
#include <stdlib.h>

#include "compute/input.h"
#include "compute/tsplib.h"

int main(int argc, char **argv)
{
    input_usage(argc == 3, "CITIES SEED");
    long cities = input_integer("CITIES", argv[1], 1, TSPLIB_MAX_CITIES);
    long seed = input_integer("SEED", argv[2], 0, INT32_MAX);
    srand48(seed);
    printf("NAME: random%ld-%ld\nTYPE: TSP\nDIMENSION: %ld\n", cities, seed, cities);
    printf("EDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n");
    for (long city = 1; city <= cities; city++) {
        long x = lrand48() % 10000, y = lrand48() % 10000;
        printf("%ld %ld %ld\n", city, x, y);
    }
    printf("EOF\n");
}
