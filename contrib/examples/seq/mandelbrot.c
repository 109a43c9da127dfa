// SPDX-License-Identifier: MIT
#include "../compute/mandelbrot.h"

int main(int argc, char **argv)
{
    mandelbrot_t *image = mandelbrot_from_arguments(argc, argv);
    for (int64_t y = 0; y < image->height; y++)
        mandelbrot_store(image, mandelbrot_row(image, y));
    mandelbrot_print(image);
}
