// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which node is leased which items of a loop, and keeps the account by which each counts once.
// Pure: the caller supplies the time and the messages.
#ifndef DWM_SCHED_H
#define DWM_SCHED_H

#include "sched/ranges.h"

typedef struct sched sched_t;

typedef struct {
    uint32_t slots; // tasks
    double speed;   // of one slot, on any scale. If any node's is NAN, all start as equals
} sched_node_t;

// The work in one lease: long enough to hide a round trip and to spare the root, short enough to follow a
// changing load. A node hands back what it has not started after three times as long.
double sched_lease_s(size_t nodes);

// One scheduler serves loop after loop, so that measured rates carry over. NULL if memory runs out.
sched_t *sched_create(const sched_node_t *nodes, size_t count);
void sched_destroy(sched_t *sched);
// Whether memory has run out since.
bool sched_failed(const sched_t *sched);

// Starts a loop of at most INT64_MAX items, with every slot asking. If `repeatable`, items may be copied.
void sched_begin(sched_t *sched, sched_range_t items, bool repeatable);

// Records items that a node has done, and the seconds that its slots spent on them in all. Returns false if
// they do not count, since the node does not hold them all; those that it does hold are then free again.
bool sched_commit(sched_t *sched, size_t node, const sched_ranges_t *done, double busy_s, double now_s);
// Takes back whatever the node holds of these items.
void sched_take_back(sched_t *sched, size_t node, sched_range_t range);
// With 0 the node is gone for good, and all that it holds is free again.
void sched_set_slots(sched_t *sched, size_t node, uint32_t slots);

// The node has nothing left to start, and `idle` free slots; with 0 it is asking ahead.
void sched_ask(sched_t *sched, size_t node, uint32_t idle);
// Gives the next lease that is due. Call it until it returns false, after each of the calls above and at
// sched_wake_s, which is INFINITY if nothing depends on the time.
bool sched_next_lease(sched_t *sched, double now_s, size_t *node, sched_range_t *lease);
double sched_wake_s(const sched_t *sched);

uint64_t sched_undone(const sched_t *sched);

#endif
