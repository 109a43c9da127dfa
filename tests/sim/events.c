// SPDX-License-Identifier: GPL-2.0-or-later
#include "events.h"

#include <stdlib.h>

#include "sim.h"

static bool is_sooner(const event_t *a, const event_t *b)
{
    return a->at_s != b->at_s ? a->at_s < b->at_s : a->serial < b->serial;
}

static void rise(event_t *heap, size_t gap, const event_t *event)
{
    for (; gap > 0 && is_sooner(event, &heap[(gap - 1) / 2]); gap = (gap - 1) / 2)
        heap[gap] = heap[(gap - 1) / 2];
    heap[gap] = *event;
}

void events_add(events_t *events, event_t event)
{
    if (events->count == events->capacity) {
        events->capacity = 2 * events->capacity + 64;
        events->each = sim_need(reallocarray(events->each, events->capacity, sizeof event));
    }
    event.serial = events->serial++;
    rise(events->each, events->count++, &event);
}

bool events_next(events_t *events, event_t *event)
{
    if (events->count == 0)
        return false;
    event_t *heap = events->each, last = heap[--events->count];
    *event = heap[0];
    size_t gap = 0;
    for (size_t child = 1; child < events->count; gap = child, child = 2 * gap + 1) {
        child += child + 1 < events->count && is_sooner(&heap[child + 1], &heap[child]);
        heap[gap] = heap[child];
    }
    rise(heap, gap, &last);
    return true;
}
