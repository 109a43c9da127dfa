// SPDX-License-Identifier: GPL-2.0-or-later
// A short list of ranges of items.
#ifndef DWM_SCHED_RANGES_H
#define DWM_SCHED_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Half open.
typedef struct {
    int64_t lo, hi;
} sched_range_t;

// Start from {0}. The ranges are in order, and none touches another. `failed` means that memory ran out.
typedef struct {
    sched_range_t *each;
    size_t count, capacity;
    uint64_t items;
    bool failed;
} sched_ranges_t;

void sched_ranges_free(sched_ranges_t *ranges);
void sched_ranges_clear(sched_ranges_t *ranges);
// The range must not overlap any that is there.
void sched_ranges_add(sched_ranges_t *ranges, sched_range_t range);
// Takes up to `items` from the front of the first range.
sched_range_t sched_ranges_take(sched_ranges_t *ranges, uint64_t items);
bool sched_ranges_hold(const sched_ranges_t *ranges, sched_range_t range);
// The first stretch of the range that is there; {0, 0} if none is.
sched_range_t sched_ranges_overlap(const sched_ranges_t *ranges, sched_range_t range);
// For items that are indexes: moves `*index` up to the first that is there. Returns false if none is.
bool sched_ranges_next(const sched_ranges_t *ranges, size_t *index);
// Removes whatever of the range is there.
void sched_ranges_remove(sched_ranges_t *ranges, sched_range_t range);

#endif
