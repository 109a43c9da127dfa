// SPDX-License-Identifier: MIT
// Sums seconds by when they were spent, in a fixed space: the bins double in width whenever time runs past
// the last. Times count from the step's start, so the bins of any two strips line up.
#ifndef DWM_WIRE_STRIP_H
#define DWM_WIRE_STRIP_H

#include "common/codec.h"

enum {
    WIRE_STRIP_BINS = 64
};

// Start from {0}.
typedef struct {
    double seconds[WIRE_STRIP_BINS];
    uint8_t doublings;
} wire_strip_t;

// The width of the bins of a strip that reaches this far.
double wire_strip_bin_s(double end_s);
// Counts `share` of the time between two moments. What lies before 0, or is absurd, is left out.
void wire_strip_add(wire_strip_t *strip, double from_s, double to_s, double share);
// Gives the sums in bins of a width that wire_strip_bin_s has given.
void wire_strip_read(const wire_strip_t *strip, double bin_s, double seconds[WIRE_STRIP_BINS]);

// A byte for each bin up to the last that is not empty, and two more.
void wire_put_strip(wire_writer_t *writer, const wire_strip_t *strip);
// Adds the strip that it reads to `sum`.
void wire_get_strip(wire_reader_t *reader, wire_strip_t *sum);

#endif
