// SPDX-License-Identifier: GPL-2.0-or-later
// What capacity.c, which keeps the ledger, shares with search.c, which finds room in it.
//
// The nodes are the leaves of a tree, fastest first. Each branch knows the most that any node below it has,
// so a search passes over those that are full.
#ifndef DWM_SCHED_ENTRIES_H
#define DWM_SCHED_ENTRIES_H

#include "sched/stock.h"

typedef struct capacity_entry {
    stock_t stock;
    needs_t size;
    uint32_t id, leaf;
    uint32_t rank; // of its speed among the different ones
    bool is_open;
    capacity_request_t *reserver;
    struct capacity_entry *next_reserved;
} entry_t;

typedef struct {
    needs_t room, size;
    double end_s;
    double task_key; // of the best share that is free; -INFINITY if none is
} branch_t;

struct capacity {
    entry_t **nodes;  // by id
    entry_t **leaves; // fastest first
    uint32_t count, width;
    branch_t *tree; // from 1; the leaves begin at `width`
    bool is_sorted;
    uint64_t active;
};

// Builds the tree, which needs a node.
void capacity_sort(capacity_t *capacity);
void capacity_unreserve(entry_t *entry);

#endif
