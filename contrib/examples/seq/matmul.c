// SPDX-License-Identifier: MIT
#include "../compute/matmul.h"

int main(int argc, char **argv)
{
    matmul_t *product = matmul_from_arguments(argc, argv);
    for (int64_t i = 0; i < product->order; i++)
        matmul_store(product, matmul_row(product, i));
    matmul_print(product);
}
