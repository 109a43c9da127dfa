// SPDX-License-Identifier: MIT
#include "matmul.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "input.h"

// Small whole numbers keep each sum exact.
static double a_at(unsigned i, unsigned k)
{
    return (i * k + i + 1) % 7;
}

static double b_at(unsigned k, unsigned j)
{
    return (k * j + 2 * k + 1) % 11;
}

matmul_t *matmul_from_arguments(int argc, char **argv)
{
    input_usage(argc == 2, "ORDER");
    matmul_t *product = input_allocate(1, sizeof *product);
    int64_t n = product->order = input_integer("ORDER", argv[1], 1, 16384);
    product->b = input_allocate(n * n, sizeof(double));
    product->c = input_allocate(n * n, sizeof(double));
    product->row_bytes = (1 + n) * sizeof(double);
    product->row = input_allocate(1, product->row_bytes);
    for (int64_t k = 0; k < n; k++)
        for (int64_t j = 0; j < n; j++)
            product->b[k * n + j] = b_at(k, j);
    return product;
}

const void *matmul_row(matmul_t *product, int64_t i)
{
    int64_t n = product->order;
    double *restrict c = product->row + 1;
    product->row[0] = i;
    memset(c, 0, n * sizeof *c);
    for (int64_t k = 0; k < n; k++) {
        const double a = a_at(i, k), *b = product->b + k * n;
        for (int64_t j = 0; j < n; j++)
            c[j] += a * b[j];
    }
    return product->row;
}

void matmul_store(matmul_t *product, const void *row)
{
    double i;
    memcpy(&i, row, sizeof i);
    memcpy(product->c + (int64_t)i * product->order, (const char *)row + sizeof i,
           product->row_bytes - sizeof i);
}

void matmul_print(const matmul_t *product)
{
    uint64_t checksum = 0;
    const double *c = product->c;
    for (int64_t i = 1; i <= product->order; i++)
        for (int64_t j = 1; j <= product->order; j++)
            checksum += i * j * (int64_t)*c++;
    printf("%" PRIu64 "\n", checksum);
}
