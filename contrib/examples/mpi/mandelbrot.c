// SPDX-License-Identifier: MIT
#include "../compute/mandelbrot.h"
#include "guided.h"

static void store(void *image, const void *row)
{
    mandelbrot_store(image, row);
}

int main(int argc, char **argv)
{
    mandelbrot_t *image = mandelbrot_from_arguments(argc, argv);
    MPI_Init(&argc, &argv);
    guided_t loop = guided_begin(image->height, image->row_bytes, store, image);
    for (int64_t y; guided_next(&loop, &y);)
        guided_result(&loop, mandelbrot_row(image, y));
    if (loop.rank == 0)
        mandelbrot_print(image);
    MPI_Finalize();
}
