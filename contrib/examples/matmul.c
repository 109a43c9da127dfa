// SPDX-License-Identifier: MIT
// A loop of equal items with large results, which are gathered at rank 0.
#include <dwm.h>

#include "compute/matmul.h"

static void store(int rank, const void *row, size_t size, void *product)
{
    matmul_store(product, row);
}

int main(int argc, char **argv)
{
    matmul_t *product = matmul_from_arguments(argc, argv);
    dwm_init();
    dwm_loop_t *loop = dwm_loop_begin(0, product->order, DWM_REPEATABLE);
    dwm_loop_gather(loop, store, product);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        for (int64_t i = lo; i < hi; i++)
            dwm_loop_result(loop, matmul_row(product, i), product->row_bytes);
    dwm_loop_end(loop);
    if (dwm_rank() == 0)
        matmul_print(product);
    dwm_finalize();
}
