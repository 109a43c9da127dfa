// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/queue.h"

#include <stdlib.h>

bool sched_queue_init(sched_queue_t *queue, size_t nodes)
{
    *queue = (sched_queue_t){.each = calloc(nodes, sizeof *queue->each),
                             .places = calloc(nodes, sizeof *queue->places)};
    return queue->each && queue->places;
}

bool sched_queue_grow(sched_queue_t *queue, size_t nodes, size_t more)
{
    sched_entry_t *each = reallocarray(queue->each, nodes + more + 1, sizeof *each);
    if (each)
        queue->each = each;
    size_t *places = reallocarray(queue->places, nodes + more + 1, sizeof *places);
    if (places)
        queue->places = places;
    for (size_t node = nodes; places && node < nodes + more; node++)
        places[node] = 0;
    return each && places;
}

void sched_queue_free(sched_queue_t *queue)
{
    free(queue->each);
    free(queue->places);
}

static bool comes_before(sched_entry_t a, sched_entry_t b)
{
    return a.key != b.key ? a.key > b.key : a.node < b.node;
}

static void store(sched_queue_t *queue, size_t at, sched_entry_t entry)
{
    queue->each[at] = entry;
    queue->places[entry.node] = at + 1;
}

// Moves the gap at `at` to where the entry belongs, and fills it.
static void settle(sched_queue_t *queue, size_t at, sched_entry_t entry)
{
    const sched_entry_t *each = queue->each;
    for (; at > 0 && comes_before(entry, each[(at - 1) / 2]); at = (at - 1) / 2)
        store(queue, at, each[(at - 1) / 2]);
    for (size_t child; (child = 2 * at + 1) < queue->count; at = child) {
        child += child + 1 < queue->count && comes_before(each[child + 1], each[child]);
        if (!comes_before(each[child], entry))
            break;
        store(queue, at, each[child]);
    }
    store(queue, at, entry);
}

void sched_queue_put(sched_queue_t *queue, size_t node, double key)
{
    size_t at = queue->places[node] ? queue->places[node] - 1 : queue->count++;
    settle(queue, at, (sched_entry_t){key, node});
}

void sched_queue_drop(sched_queue_t *queue, size_t node)
{
    size_t place = queue->places[node];
    queue->places[node] = 0;
    if (place && place <= --queue->count)
        settle(queue, place - 1, queue->each[queue->count]);
}
