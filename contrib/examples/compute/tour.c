// SPDX-License-Identifier: MIT
#include "tour.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    NEIGHBOURS = 8,
    KICKS_PER_CITY = 100,
    // A kick that stays in one part of the tour is quickly mended.
    LONGEST_STRETCH = 30,
};

typedef struct {
    const tsplib_t *map;
    int neighbour_count;
    uint16_t neighbours[TSPLIB_MAX_CITIES][NEIGHBOURS]; // the nearest first
    tour_t tour;
    int places[TSPLIB_MAX_CITIES];
    // The cities whose edges have changed since they were last looked at.
    int changed[TSPLIB_MAX_CITIES], changed_count;
    bool is_changed[TSPLIB_MAX_CITIES];
} guess_t;

static int64_t distance(const tsplib_t *map, int a, int b)
{
    return map->distances[a * map->cities + b];
}

void tour_measure(const tsplib_t *map, tour_t *tour)
{
    tour->length = distance(map, tour->cities[map->cities - 1], tour->cities[0]);
    for (int i = 1; i < map->cities; i++)
        tour->length += distance(map, tour->cities[i - 1], tour->cities[i]);
}

static void find_neighbours(guess_t *guess, int a)
{
    bool is_taken[TSPLIB_MAX_CITIES] = {0};
    is_taken[a] = true;
    for (int i = 0; i < guess->neighbour_count; i++) {
        int best = a;
        for (int b = 0; b < guess->map->cities; b++)
            if (!is_taken[b] && (best == a || distance(guess->map, a, b) < distance(guess->map, a, best)))
                best = b;
        guess->neighbours[a][i] = best;
        is_taken[best] = true;
    }
}

// Places wrap around; `place` is from -n to below 2n.
static int wrap(const guess_t *guess, int place)
{
    int n = guess->map->cities;
    return place < 0 ? place + n : place >= n ? place - n : place;
}

static int city_at(const guess_t *guess, int place)
{
    return guess->tour.cities[wrap(guess, place)];
}

static void mark(guess_t *guess, int city)
{
    if (!guess->is_changed[city])
        guess->changed[guess->changed_count++] = city;
    guess->is_changed[city] = true;
}

// Reverses `count` cities from the place `first` on.
static void reverse(guess_t *guess, int first, int count)
{
    int last = first + count - 1;
    for (int i = 0; i < 4; i++)
        mark(guess, city_at(guess, (int[]){first - 1, first, last, last + 1}[i]));
    for (; first < last; first++, last--) {
        int a = city_at(guess, first), b = city_at(guess, last);
        guess->tour.cities[guess->places[a] = wrap(guess, last)] = a;
        guess->tour.cities[guess->places[b] = wrap(guess, first)] = b;
    }
}

// Looks for edges a-b and c-d, both in the direction `step`, that are longer than a-c and b-d.
static void untangle(guess_t *guess, int a, int step)
{
    const tsplib_t *map = guess->map;
    int b = city_at(guess, guess->places[a] + step);
    for (int i = 0; i < guess->neighbour_count; i++) {
        int c = guess->neighbours[a][i], d = city_at(guess, guess->places[c] + step);
        if (distance(map, a, c) >= distance(map, a, b))
            return;
        if (distance(map, a, c) + distance(map, b, d) < distance(map, a, b) + distance(map, c, d)) {
            int first = guess->places[step > 0 ? b : a], other = guess->places[step > 0 ? d : c];
            int count = wrap(guess, other - first);
            reverse(guess, 2 * count < map->cities ? first : other, MIN(count, map->cities - count));
            return;
        }
    }
}

static void settle(guess_t *guess)
{
    while (guess->changed_count > 0) {
        int city = guess->changed[--guess->changed_count];
        guess->is_changed[city] = false;
        untangle(guess, city, 1);
        untangle(guess, city, -1);
    }
    tour_measure(guess->map, &guess->tour);
}

// Swaps two adjacent stretches, which no single 2-opt move undoes.
static void kick(guess_t *guess, unsigned short seed[3])
{
    int n = guess->map->cities, longest = MIN(LONGEST_STRETCH, (n - 1) / 2), first = nrand48(seed) % n;
    int one = 1 + nrand48(seed) % longest, other = 1 + nrand48(seed) % longest;
    reverse(guess, first, one + other);
    reverse(guess, first, other);
    reverse(guess, wrap(guess, first + other), one);
}

static void adopt(guess_t *guess, const tour_t *tour)
{
    guess->tour = *tour;
    for (int i = 0; i < guess->map->cities; i++)
        guess->places[tour->cities[i]] = i;
}

tour_t tour_guess(const tsplib_t *map)
{
    int n = map->cities, kicks = n > 3 ? KICKS_PER_CITY * n : 0;
    guess_t guess = {.map = map, .neighbour_count = MIN(NEIGHBOURS, n - 1)};
    for (int city = 0; city < n; city++) {
        find_neighbours(&guess, city);
        guess.tour.cities[city] = guess.places[city] = city;
        mark(&guess, city);
    }
    settle(&guess);
    tour_t best = guess.tour, last = best;
    unsigned short seed[3] = {0};
    for (int i = 0; i < kicks; i++) {
        kick(&guess, seed);
        settle(&guess);
        // A slightly longer tour may lead out of a dead end. The slack falls from half of a mean edge.
        if (guess.tour.length <= last.length + erand48(seed) * best.length / n * (kicks - i) / kicks / 2)
            last = guess.tour;
        else
            adopt(&guess, &last);
        if (last.length < best.length)
            best = last;
    }
    adopt(&guess, &best);
    for (int i = 0; i < n; i++)
        best.cities[i] = city_at(&guess, guess.places[0] + i);
    return best;
}
