// SPDX-License-Identifier: MIT
// The product C = A B of two square matrices, row by row. Formulas give A and B, so no rank needs to be sent
// them.
#ifndef MATMUL_H
#define MATMUL_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t order;
    double *b, *c;
    double *row; // its number, then its elements
    size_t row_bytes;
} matmul_t;

matmul_t *matmul_from_arguments(int argc, char **argv);
// Returns `row_bytes` for matmul_store, which last until the next call.
const void *matmul_row(matmul_t *product, int64_t i);
void matmul_store(matmul_t *product, const void *row);
void matmul_print(const matmul_t *product);

#endif
