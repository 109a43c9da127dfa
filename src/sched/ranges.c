// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/ranges.h"

#include <stdlib.h>
#include <string.h>

void sched_ranges_free(sched_ranges_t *ranges)
{
    free(ranges->each);
    *ranges = (sched_ranges_t){0};
}

void sched_ranges_clear(sched_ranges_t *ranges)
{
    ranges->count = ranges->items = 0;
}

// The index of the first range that ends after `item`.
static size_t find(const sched_ranges_t *ranges, int64_t item)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->each[middle].hi > item)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void erase(sched_ranges_t *ranges, size_t at)
{
    ranges->items -= ranges->each[at].hi - ranges->each[at].lo;
    memmove(ranges->each + at, ranges->each + at + 1, (--ranges->count - at) * sizeof *ranges->each);
}

static void insert(sched_ranges_t *ranges, size_t at, sched_range_t range)
{
    if (range.hi <= range.lo)
        return;
    if (ranges->count == ranges->capacity) {
        sched_range_t *grown = reallocarray(ranges->each, 2 * ranges->capacity + 4, sizeof *grown);
        ranges->failed |= !grown;
        if (!grown)
            return;
        ranges->each = grown;
        ranges->capacity = 2 * ranges->capacity + 4;
    }
    memmove(ranges->each + at + 1, ranges->each + at, (ranges->count++ - at) * sizeof range);
    ranges->each[at] = range;
    ranges->items += range.hi - range.lo;
}

void sched_ranges_add(sched_ranges_t *ranges, sched_range_t range)
{
    if (range.hi <= range.lo)
        return;
    size_t at = find(ranges, range.lo);
    if (at < ranges->count && ranges->each[at].lo == range.hi) {
        range.hi = ranges->each[at].hi;
        erase(ranges, at);
    }
    if (at > 0 && ranges->each[at - 1].hi == range.lo) {
        range.lo = ranges->each[--at].lo;
        erase(ranges, at);
    }
    insert(ranges, at, range);
}

sched_range_t sched_ranges_take(sched_ranges_t *ranges, uint64_t items)
{
    if (ranges->count == 0)
        return (sched_range_t){0};
    sched_range_t taken = ranges->each[0];
    if (items < (uint64_t)(taken.hi - taken.lo))
        taken.hi = taken.lo + (int64_t)items;
    sched_ranges_remove(ranges, taken);
    return taken;
}

bool sched_ranges_hold(const sched_ranges_t *ranges, sched_range_t range)
{
    size_t at = find(ranges, range.lo);
    return range.lo < range.hi && at < ranges->count && ranges->each[at].lo <= range.lo &&
           ranges->each[at].hi >= range.hi;
}

sched_range_t sched_ranges_overlap(const sched_ranges_t *ranges, sched_range_t range)
{
    size_t at = find(ranges, range.lo);
    if (range.hi <= range.lo || at == ranges->count || ranges->each[at].lo >= range.hi)
        return (sched_range_t){0};
    sched_range_t there = ranges->each[at];
    return (sched_range_t){there.lo > range.lo ? there.lo : range.lo,
                           there.hi < range.hi ? there.hi : range.hi};
}

bool sched_ranges_next(const sched_ranges_t *ranges, size_t *index)
{
    sched_range_t rest = sched_ranges_overlap(ranges, (sched_range_t){*index, INT64_MAX});
    *index = rest.lo;
    return rest.lo < rest.hi;
}

void sched_ranges_remove(sched_ranges_t *ranges, sched_range_t range)
{
    for (size_t at; range.lo < range.hi && (at = find(ranges, range.lo)) < ranges->count &&
                    ranges->each[at].lo < range.hi;) {
        sched_range_t old = ranges->each[at];
        if (old.hi > range.hi) {
            ranges->items -= range.hi - old.lo;
            ranges->each[at].lo = range.hi;
        } else {
            erase(ranges, at);
        }
        insert(ranges, at, (sched_range_t){old.lo, range.lo});
    }
}
