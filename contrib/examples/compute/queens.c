// SPDX-License-Identifier: MIT
#include "queens.h"

#include "input.h"

enum {
    OPENING_ROWS = 4
};

int queens_from_arguments(int argc, char **argv)
{
    input_usage(argc == 2, "N");
    return input_integer("N", argv[1], 1, 27);
}

// The first queen stays in the left half.
int64_t queens_openings(int n)
{
    int64_t openings = (n + 1) / 2;
    for (int row = 1; row < OPENING_ROWS && row < n; row++)
        openings *= n;
    return openings;
}

// Each mask has a bit for each square of the next row: those whose column is open, and those under attack
// along either diagonal.
static int64_t complete(uint32_t open, uint32_t left, uint32_t right)
{
    int64_t count = open == 0;
    for (uint32_t safe = open & ~(left | right); safe; safe &= safe - 1) {
        uint32_t queen = safe & -safe;
        count += complete(open ^ queen, (left | queen) << 1, (right | queen) >> 1);
    }
    return count;
}

int64_t queens_count(int n, int64_t opening)
{
    uint32_t open = (1U << n) - 1, left = 0, right = 0;
    int half = (n + 1) / 2, images = 2 * (opening % half) + 1 == n ? 1 : 2;
    for (int row = 0; row < OPENING_ROWS && row < n; row++) {
        int choices = row == 0 ? half : n;
        uint32_t queen = 1U << opening % choices;
        opening /= choices;
        if (!(queen & open & ~(left | right)))
            return 0;
        open ^= queen;
        left = (left | queen) << 1;
        right = (right | queen) >> 1;
    }
    return images * complete(open, left, right);
}
