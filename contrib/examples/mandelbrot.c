// SPDX-License-Identifier: MIT
// A loop of unequal items, whose results are gathered at rank 0.
#include <dwm.h>

#include "compute/mandelbrot.h"

static void store(int rank, const void *row, size_t size, void *image)
{
    mandelbrot_store(image, row);
}

int main(int argc, char **argv)
{
    mandelbrot_t *image = mandelbrot_from_arguments(argc, argv);
    dwm_init();
    dwm_loop_t *loop = dwm_loop_begin(0, image->height, DWM_REPEATABLE);
    dwm_loop_gather(loop, store, image);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        for (int64_t y = lo; y < hi; y++)
            dwm_loop_result(loop, mandelbrot_row(image, y), image->row_bytes);
    dwm_loop_end(loop);
    if (dwm_rank() == 0)
        mandelbrot_print(image);
    dwm_finalize();
}
