// SPDX-License-Identifier: MIT
// Round trips, and a quick way to a short one.
#ifndef TOUR_H
#define TOUR_H

#include "tsplib.h"

typedef struct {
    int64_t length;
    uint16_t cities[TSPLIB_MAX_CITIES]; // in order, from city 0
} tour_t;

// Sets the length from the cities.
void tour_measure(const tsplib_t *map, tour_t *tour);
// Iterated 2-opt. The same map always gives the same tour.
tour_t tour_guess(const tsplib_t *map);

#endif
