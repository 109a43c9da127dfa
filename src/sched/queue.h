// SPDX-License-Identifier: GPL-2.0-or-later
// A set of nodes as a binary heap: the highest key comes first, and of equal keys the lowest node.
#ifndef DWM_SCHED_QUEUE_H
#define DWM_SCHED_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    double key;
    size_t node;
} sched_entry_t;

typedef struct {
    sched_entry_t *each;
    size_t count;
    size_t *places; // by node: 1 + its index in `each`, or 0
} sched_queue_t;

// Returns false if memory runs out. Free the queue even then.
bool sched_queue_init(sched_queue_t *queue, size_t nodes);
// From so many nodes to more. Returns false if memory runs out.
bool sched_queue_grow(sched_queue_t *queue, size_t nodes, size_t more);
void sched_queue_free(sched_queue_t *queue);
// Adds the node, or changes its key.
void sched_queue_put(sched_queue_t *queue, size_t node, double key);
// Does nothing if the node is not there.
void sched_queue_drop(sched_queue_t *queue, size_t node);

#endif
