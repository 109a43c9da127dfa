// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which node is leased which items of a loop, and keeps the account by which each counts once.
// Pure: the caller supplies the time and the messages. Only `create`, `begin` and `destroy` visit every node.
// docs/design/scheduling.md gives the rules.
#ifndef DWM_SCHED_H
#define DWM_SCHED_H

#include "sched/period.h"
#include "sched/ranges.h"

typedef struct sched sched_t;

typedef struct {
    uint32_t slots; // tasks
    double speed;   // of one slot, on any scale. If any node's is NAN, all start as equals
} sched_node_t;

typedef struct {
    size_t node;
    sched_range_t items;
    double keep_s; // after this long the node hands back all that it has not started
} sched_lease_t;

// Which items may be leased to a second node while the first still holds them.
typedef enum {
    SCHED_COPY_NONE,
    SCHED_COPY_SILENT, // those of a node that has fallen silent
    SCHED_COPY_SLOW,   // also those that another would finish sooner: for tasks that can drop a lost race
} sched_copies_t;

// One scheduler serves loop after loop, so that measured rates carry over. NULL if memory runs out.
sched_t *sched_create(const sched_node_t *nodes, size_t count);
void sched_destroy(sched_t *sched);
// Whether memory has run out since.
bool sched_failed(const sched_t *sched);

// Starts a loop of at most INT64_MAX items, with every slot asking, and no copies.
void sched_begin(sched_t *sched, sched_range_t items);
// Widens what may be copied in this loop. Items are taken back and leased again whatever is allowed here.
void sched_allow_copies(sched_t *sched, sched_copies_t copies);

// Records items that a node has done, and the seconds that its slots spent on them in all. Returns false if
// they do not count, since the node does not hold them all, as when a copy has won. The rest are taken back.
bool sched_commit(sched_t *sched, size_t node, const sched_ranges_t *done, double busy_s, double now_s);
// Takes back whatever the node holds of these items.
void sched_take_back(sched_t *sched, size_t node, sched_range_t range);
// With 0 the node is gone for good, and all that it holds is taken back.
void sched_set_slots(sched_t *sched, size_t node, uint32_t slots);

// The node gets no more until its slots are set again, but keeps what it holds.
void sched_rest(sched_t *sched, size_t node);
// For this loop, the node's leases hold at least so many items, where as many are free in a row.
void sched_set_least(sched_t *sched, size_t node, double items);

// The node has nothing left to start, and `idle` free slots; with 0 it is asking ahead.
void sched_ask(sched_t *sched, size_t node, uint32_t idle);
// Gives the next lease that is due. Call it until it returns false, after each of the calls above and at
// sched_wake_s, which is INFINITY if nothing depends on the time.
bool sched_next_lease(sched_t *sched, double now_s, sched_lease_t *lease);
double sched_wake_s(const sched_t *sched);

uint64_t sched_undone(const sched_t *sched);
// Those of them that no node holds.
uint64_t sched_free(const sched_t *sched);
// At the recent rates, the time until none is free.
double sched_left_s(const sched_t *sched);

#endif
