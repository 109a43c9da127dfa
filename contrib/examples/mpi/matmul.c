// SPDX-License-Identifier: MIT
#include "../compute/matmul.h"
#include "guided.h"

static void store(void *product, const void *row)
{
    matmul_store(product, row);
}

int main(int argc, char **argv)
{
    matmul_t *product = matmul_from_arguments(argc, argv);
    MPI_Init(&argc, &argv);
    guided_t loop = guided_begin(product->order, product->row_bytes, store, product);
    for (int64_t i; guided_next(&loop, &i);)
        guided_result(&loop, matmul_row(product, i));
    if (loop.rank == 0)
        matmul_print(product);
    MPI_Finalize();
}
