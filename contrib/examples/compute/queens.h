// SPDX-License-Identifier: MIT
// Counts the ways to put N queens on an N by N board, so that none attacks another.
#ifndef QUEENS_H
#define QUEENS_H

#include <stdint.h>

// Returns N.
int queens_from_arguments(int argc, char **argv);
// An opening puts a queen in each of the first few rows. Many are illegal, and take no time.
int64_t queens_openings(int n);
// The solutions that start with this opening or with its mirror image.
int64_t queens_count(int n, int64_t opening);

#endif
