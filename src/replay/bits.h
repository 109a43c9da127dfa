// SPDX-License-Identifier: GPL-2.0-or-later
// Sets of nodes, as arrays of words.
#ifndef DWM_REPLAY_BITS_H
#define DWM_REPLAY_BITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// `word` is an expression of `w`, the index of a word. A break leaves only the current word.
// NOLINTBEGIN(bugprone-macro-parentheses): `index` and `w` are names to declare
#define EACH_BIT(index, w, words, word)                                                                      \
    for (size_t w = 0; w < (words); w++)                                                                     \
        for (uint64_t left_ = (word), index; left_ && (index = 64 * w + __builtin_ctzll(left_), true);       \
             left_ &= left_ - 1)
// NOLINTEND(bugprone-macro-parentheses)

static inline bool bits_has(const uint64_t *bits, size_t index)
{
    return bits[index / 64] >> index % 64 & 1;
}

static inline void bits_add(uint64_t *bits, size_t index)
{
    bits[index / 64] |= 1ULL << index % 64;
}

static inline void bits_remove(uint64_t *bits, size_t index)
{
    bits[index / 64] &= ~(1ULL << index % 64);
}

static inline void bits_subtract(uint64_t *restrict bits, const uint64_t *restrict others, size_t words)
{
    for (size_t w = 0; w < words; w++)
        bits[w] &= ~others[w];
}

static inline size_t bits_count(const uint64_t *bits, size_t words)
{
    size_t count = 0;
    for (size_t w = 0; w < words; w++)
        count += __builtin_popcountll(bits[w]);
    return count;
}

// Whether the two sets have at least `count` nodes in common, which is 1 or more.
static inline bool bits_share(const uint64_t *a, const uint64_t *b, size_t words, size_t count)
{
    for (size_t w = 0; w < words; w++)
        for (uint64_t both = a[w] & b[w]; both; both &= both - 1)
            if (--count == 0)
                return true;
    return false;
}

#endif
