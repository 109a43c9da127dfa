// SPDX-License-Identifier: MIT
// The steps that the Collatz map takes to bring numbers to 1. Integers give one answer on any device.
#ifndef COLLATZ_H
#define COLLATZ_H

#include <stdint.h>

// No number below this climbs past 64 bits.
#define COLLATZ_MAX 10000000000

// The sum for the numbers from `lo` up to, but without, `hi`.
int64_t collatz_steps(int64_t lo, int64_t hi);

#endif
