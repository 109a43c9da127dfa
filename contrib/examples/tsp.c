// SPDX-License-Identifier: MIT
// Branch and bound: a pool with a shared bound. Each better tour goes to rank 0 as a result.
#include <dwm.h>

#include "compute/tsp.h"

static void put(void *pool, const void *node, size_t size)
{
    dwm_pool_put(pool, node, size, 0);
}

static void keep(int rank, const void *tour, size_t size, void *tsp)
{
    tsp_keep(tsp, tour);
}

int main(int argc, char **argv)
{
    tsp_t *tsp = tsp_from_arguments(argc, argv);
    dwm_init();
    dwm_pool_t *pool = dwm_pool_begin(DWM_REPEATABLE);
    dwm_pool_bound(pool, &tsp->bound, DWM_MIN);
    dwm_pool_gather(pool, keep, tsp);
    if (dwm_rank() == 0)
        put(pool, tsp->root, tsp->node_bytes);
    const void *node;
    for (size_t size; dwm_pool_next(pool, &node, &size) > 0;)
        if (tsp_visit(tsp, node, put, pool))
            dwm_pool_result(pool, &tsp->tour, sizeof tsp->tour);
    dwm_pool_end(pool);
    int status = dwm_rank() == 0 ? tsp_print(tsp) : 0;
    dwm_finalize();
    return status;
}
