// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which node is leased which items of a loop. Pure: the caller supplies the time and the messages.
#ifndef DWM_SCHED_H
#define DWM_SCHED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The work in one lease: long enough to hide a round trip to the root, short enough to follow a changing
// load.
#define SCHED_LEASE_S 0.25
// A node hands back what it has not started by then, so that nothing queues behind a long item.
#define SCHED_LEASE_EXPIRY_S (3 * SCHED_LEASE_S)

typedef struct sched sched_t;

// Half open.
typedef struct {
    int64_t lo, hi;
} sched_range_t;

typedef struct {
    uint32_t slots; // tasks; at least 1
    double speed;   // of one slot, on any scale. If any node's is NAN, all start as equals
} sched_node_t;

// `items` holds at most INT64_MAX items. Returns NULL if memory runs out.
sched_t *sched_create(sched_range_t items, const sched_node_t *nodes, size_t count);
void sched_destroy(sched_t *sched);

// Records items that a node has done, and the seconds that its slots spent on them in all.
// Returns false, and changes nothing, if the node holds fewer.
bool sched_commit(sched_t *sched, size_t node, uint64_t items, double busy_s, double now_s);

// Takes back leased items that were never started. Returns false if the node holds fewer, or memory runs out.
bool sched_take_back(sched_t *sched, size_t node, sched_range_t range);

// Answers a node with nothing left to start and `idle` free slots; with 0 it is asking ahead. Returns false
// if it gets nothing now. While sched_unleased is not 0, ask again soon for a node with free slots: it is
// kept waiting for faster nodes no longer than it would need for an item.
bool sched_lease(sched_t *sched, size_t node, uint32_t idle, double now_s, sched_range_t *lease);

uint64_t sched_unleased(const sched_t *sched);
uint64_t sched_undone(const sched_t *sched);

#endif
