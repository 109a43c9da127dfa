// SPDX-License-Identifier: MIT
#include "tour.h"

#include <stdbool.h>
#include <stdlib.h>

enum {
    KICKS_PER_CITY = 4
};

static int64_t leg(const tsplib_t *map, const tour_t *tour, int from, int to)
{
    return map->distances[tour->cities[from] * map->cities + tour->cities[to == map->cities ? 0 : to]];
}

void tour_measure(const tsplib_t *map, tour_t *tour)
{
    tour->length = 0;
    for (int i = 0; i < map->cities; i++)
        tour->length += leg(map, tour, i, i + 1);
}

static void reverse(tour_t *tour, int first, int last)
{
    for (; first < last; first++, last--) {
        uint16_t city = tour->cities[first];
        tour->cities[first] = tour->cities[last];
        tour->cities[last] = city;
    }
}

static void untangle(const tsplib_t *map, tour_t *tour)
{
    for (bool improved = true; improved;) {
        improved = false;
        for (int i = 0; i < map->cities; i++) {
            for (int j = i + 2; j < map->cities; j++) {
                if (leg(map, tour, i, j) + leg(map, tour, i + 1, j + 1) <
                    leg(map, tour, i, i + 1) + leg(map, tour, j, j + 1)) {
                    reverse(tour, i + 1, j);
                    improved = true;
                }
            }
        }
    }
    tour_measure(map, tour);
}

// Swaps two adjacent stretches, which no single 2-opt move undoes. Needs three cities.
static void kick(int n, tour_t *tour, unsigned short seed[3])
{
    int first = 1 + nrand48(seed) % (n - 2);
    int middle = first + 1 + nrand48(seed) % (n - 1 - first);
    int last = middle + nrand48(seed) % (n - middle);
    reverse(tour, first, middle - 1);
    reverse(tour, middle, last);
    reverse(tour, first, last);
}

tour_t tour_guess(const tsplib_t *map)
{
    tour_t best = {0};
    unsigned short seed[3] = {0};
    for (int i = 0; i < map->cities; i++)
        best.cities[i] = i;
    untangle(map, &best);
    for (int i = 0; map->cities > 3 && i < KICKS_PER_CITY * map->cities; i++) {
        tour_t tour = best;
        kick(map->cities, &tour, seed);
        untangle(map, &tour);
        if (tour.length <= best.length)
            best = tour;
    }
    return best;
}
