// SPDX-License-Identifier: MIT
#include "mandelbrot.h"

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "input.h"

mandelbrot_t *mandelbrot_from_arguments(int argc, char **argv)
{
    input_usage(argc == 4 || argc == 5, "WIDTH HEIGHT ITERATIONS [FILE.pgm]");
    mandelbrot_t *image = input_allocate(1, sizeof *image);
    image->width = input_integer("WIDTH", argv[1], 1, 32768);
    image->height = input_integer("HEIGHT", argv[2], 1, 32768);
    image->iterations = input_integer("ITERATIONS", argv[3], 1, 1000000000);
    image->path = argv[4];
    image->counts = input_allocate((size_t)image->width * image->height, sizeof *image->counts);
    image->row_bytes = (1 + image->width) * sizeof *image->row;
    image->row = input_allocate(1, image->row_bytes);
    return image;
}

static int escape_time(double c_re, double c_im, int iterations)
{
    int count = 0;
    for (double re = 0, im = 0; count < iterations && re * re + im * im <= 4; count++) {
        double next_re = re * re - im * im + c_re;
        im = 2 * re * im + c_im;
        re = next_re;
    }
    return count;
}

const void *mandelbrot_row(mandelbrot_t *image, int64_t y)
{
    image->row[0] = y;
    for (int x = 0; x < image->width; x++)
        image->row[1 + x] =
            escape_time(-2 + 2.5 * x / image->width, 1.25 - 2.5 * y / image->height, image->iterations);
    return image->row;
}

void mandelbrot_store(mandelbrot_t *image, const void *row)
{
    uint32_t y;
    memcpy(&y, row, sizeof y);
    memcpy(image->counts + (size_t)y * image->width, (const char *)row + sizeof y,
           image->row_bytes - sizeof y);
}

static void write_pgm(const mandelbrot_t *image)
{
    FILE *file = fopen(image->path, "wb");
    if (!file)
        err(1, "cannot write %s", image->path);
    fprintf(file, "P5\n%d %d\n255\n", image->width, image->height);
    for (size_t i = 0; i < (size_t)image->width * image->height; i++)
        putc((int)ceil(255 * (1 - log(image->counts[i] + 1.0) / log(image->iterations + 1.0))), file);
    if (ferror(file) || fclose(file) != 0)
        err(1, "cannot write %s", image->path);
}

void mandelbrot_print(const mandelbrot_t *image)
{
    uint64_t checksum = 0;
    const uint32_t *count = image->counts;
    for (int y = 1; y <= image->height; y++)
        for (int x = 1; x <= image->width; x++)
            checksum += (uint64_t)x * y * *count++;
    if (image->path)
        write_pgm(image);
    printf("%" PRIu64 "\n", checksum);
}
