// SPDX-License-Identifier: MIT
// A pool whose packets spawn packets, with a sum.
#include <dwm.h>
#include <inttypes.h>
#include <stdio.h>

#include "compute/uts.h"

static void put(void *pool, const void *node, size_t size)
{
    dwm_pool_put(pool, node, size, 0);
}

int main(int argc, char **argv)
{
    uts_t tree = uts_from_arguments(argc, argv);
    int64_t count = 0;
    dwm_init();
    dwm_pool_t *pool = dwm_pool_begin(DWM_REPEATABLE);
    dwm_pool_reduce(pool, &count, 1, DWM_INT64, DWM_SUM);
    if (dwm_rank() == 0)
        put(pool, &tree.root, sizeof tree.root);
    const void *node;
    for (size_t size; dwm_pool_next(pool, &node, &size) > 0;)
        count += uts_visit(&tree, node, put, pool);
    dwm_pool_end(pool);
    if (dwm_rank() == dwm_leader())
        printf("%" PRId64 "\n", count);
    dwm_finalize();
}
