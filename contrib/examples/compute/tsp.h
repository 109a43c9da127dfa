// SPDX-License-Identifier: MIT
// The shortest round trip, by branch and bound. A node of the search is the set of tours that use some edges
// and avoid some others. Its lower bound is Held and Karp's.
#ifndef TSP_H
#define TSP_H

#include <stdbool.h>
#include <stddef.h>

#include "tour.h"

typedef struct {
    tsplib_t map;
    double bound; // only shorter tours are of interest; the caller may lower it between visits
    tour_t tour;  // the shortest one that was found or kept here
    size_t node_bytes;
    struct tsp_node *root;
    struct tsp_node *node; // working space, as is the next
    int64_t *costs;
} tsp_t;

typedef void tsp_put_t(void *where, const void *node, size_t size);

tsp_t *tsp_from_arguments(int argc, char **argv);
// Rules the node out, or gives its two halves to `put`, the more promising one last. Returns whether it has
// improved `tour` and `bound`.
bool tsp_visit(tsp_t *tsp, const void *node, tsp_put_t *put, void *where);
// Takes a tour_t from elsewhere, if that is shorter. It may be unaligned.
void tsp_keep(tsp_t *tsp, const void *tour);
// Prints the tour and then its length. Returns the program's exit status.
int tsp_print(const tsp_t *tsp);

#endif
