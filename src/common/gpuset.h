// SPDX-License-Identifier: MIT
// A set of a node's GPUs, or of a task's, by their numbers.
#ifndef DWM_COMMON_GPUSET_H
#define DWM_COMMON_GPUSET_H

#include <stdbool.h>
#include <stdint.h>

enum {
    GPUSET_WORDS = 4,
    GPUSET_MOST = 64 * GPUSET_WORDS,
};

typedef struct {
    uint64_t words[GPUSET_WORDS];
} gpuset_t;

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names
// In a message's list of fields.
#define GPUSET_FIELDS(set) set.words[0], set.words[1], set.words[2], set.words[3]
#define GPUSET_EACH(gpu, set)                                                                                \
    for (unsigned gpu = gpuset_next(set, 0); gpu < GPUSET_MOST; gpu = gpuset_next(set, gpu + 1))
// NOLINTEND(bugprone-macro-parentheses)

static inline bool gpuset_has(gpuset_t set, unsigned gpu)
{
    return set.words[gpu / 64] >> gpu % 64 & 1;
}

static inline void gpuset_add(gpuset_t *set, unsigned gpu)
{
    set->words[gpu / 64] |= 1ULL << gpu % 64;
}

// The lowest member from this number on, or GPUSET_MOST.
static inline unsigned gpuset_next(gpuset_t set, unsigned from)
{
    for (; from < GPUSET_MOST; from += 64 - from % 64)
        if (set.words[from / 64] >> from % 64)
            return from + __builtin_ctzll(set.words[from / 64] >> from % 64);
    return GPUSET_MOST;
}

static inline bool gpuset_is_empty(gpuset_t set)
{
    return gpuset_next(set, 0) == GPUSET_MOST;
}

static inline unsigned gpuset_count(gpuset_t set)
{
    unsigned count = 0;
    for (int i = 0; i < GPUSET_WORDS; i++)
        count += __builtin_popcountll(set.words[i]);
    return count;
}

static inline gpuset_t gpuset_and(gpuset_t a, gpuset_t b)
{
    for (int i = 0; i < GPUSET_WORDS; i++)
        a.words[i] &= b.words[i];
    return a;
}

static inline gpuset_t gpuset_or(gpuset_t a, gpuset_t b)
{
    for (int i = 0; i < GPUSET_WORDS; i++)
        a.words[i] |= b.words[i];
    return a;
}

static inline gpuset_t gpuset_without(gpuset_t a, gpuset_t b)
{
    for (int i = 0; i < GPUSET_WORDS; i++)
        a.words[i] &= ~b.words[i];
    return a;
}

static inline bool gpuset_overlap(gpuset_t a, gpuset_t b)
{
    return !gpuset_is_empty(gpuset_and(a, b));
}

static inline gpuset_t gpuset_range(unsigned first, unsigned count)
{
    gpuset_t set = {0};
    for (unsigned i = 0; i < count; i++)
        gpuset_add(&set, first + i);
    return set;
}

// At most so many of its members.
static inline gpuset_t gpuset_lowest(gpuset_t set, unsigned count)
{
    gpuset_t lowest = {0};
    for (unsigned gpu = gpuset_next(set, 0); gpu < GPUSET_MOST && count > 0;
         gpu = gpuset_next(set, gpu + 1), count--)
        gpuset_add(&lowest, gpu);
    return lowest;
}

#endif
