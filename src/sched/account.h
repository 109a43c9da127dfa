// SPDX-License-Identifier: GPL-2.0-or-later
// A loop's account. An item is free, done, or held by a node and its rivals; the first of them to commit it
// takes it from all.
#ifndef DWM_SCHED_ACCOUNT_H
#define DWM_SCHED_ACCOUNT_H

#include "sched/queue.h"
#include "sched/ranges.h"
#include "sched/rules.h"

typedef struct {
    sched_ranges_t held;
    // What it is the last to have been leased, by the copies made so far.
    sched_ranges_t copyable[RULES_MAX_COPIES];
    sched_ranges_t rivals; // the numbers of all nodes that hold any of its items too, and maybe more
    double heard_s;
} holding_t;

typedef struct {
    rates_t rates;
    holding_t *nodes;
    sched_queue_t holders; // of copyable items
    size_t next_holder;
    sched_ranges_t free;
    uint64_t undone;
    bool failed; // memory has run out
} account_t;

// Returns false if memory runs out. Free the account even then.
bool account_init(account_t *account, size_t nodes);
void account_free(account_t *account);
// Forgets the last loop's items.
void account_begin(account_t *account, sched_range_t items);

// Gives the node up to `most` free items.
sched_range_t account_lease(account_t *account, size_t node, uint64_t most);
// The node gets a copy of items that `holder` was the last to get, after so many earlier copies.
void account_copy(account_t *account, size_t node, size_t holder, sched_range_t items, int copies);
// Returns whether the items count, which they do if `is_sound` and the node holds them all. Otherwise it
// gives up those that it does hold.
bool account_commit(account_t *account, size_t node, const sched_ranges_t *done, bool is_sound);
void account_take_back(account_t *account, size_t node, sched_range_t range);

#endif
