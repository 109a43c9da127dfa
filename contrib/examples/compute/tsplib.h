// SPDX-License-Identifier: MIT
// Reads a symmetric travelling salesman problem in TSPLIB's format.
#ifndef TSPLIB_H
#define TSPLIB_H

#include <stdint.h>

enum {
    TSPLIB_MAX_CITIES = 500,
    TSPLIB_MAX_DISTANCE = 1000000000,
};

typedef struct {
    int cities;
    int32_t *distances; // from a to b at a * cities + b, counting from 0
} tsplib_t;

// A bad file ends the program with a message that names the line.
tsplib_t tsplib_read(const char *path);

#endif
