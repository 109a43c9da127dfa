// SPDX-License-Identifier: MIT
// An image of the Mandelbrot set, row by row. The rows in the middle take far longer than those at the edges.
#ifndef MANDELBROT_H
#define MANDELBROT_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int width, height, iterations;
    const char *path; // or NULL
    uint32_t *counts; // the iterations that each point lasted
    uint32_t *row;    // its number, then its counts
    size_t row_bytes;
} mandelbrot_t;

mandelbrot_t *mandelbrot_from_arguments(int argc, char **argv);
// Returns `row_bytes` for mandelbrot_store, which last until the next call.
const void *mandelbrot_row(mandelbrot_t *image, int64_t y);
void mandelbrot_store(mandelbrot_t *image, const void *row);
// Also writes the file, if one was named.
void mandelbrot_print(const mandelbrot_t *image);

#endif
