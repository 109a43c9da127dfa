// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/copies.h"

// Periods of sched_lease_s without a word.
#define SILENT_LEASES 4

static double gain_s(const account_t *account, sched_copies_t allowed, size_t holder, size_t node,
                     double now_s)
{
    const rates_t *rates = &account->rates;
    if (now_s - account->nodes[holder].heard_s > SILENT_LEASES * sched_lease_s(rates->count))
        return INFINITY;
    return allowed == SCHED_COPY_SLOW
               ? rules_copy_gain_s(rates, &rates->each[holder], &rates->each[node], now_s)
               : 0;
}

// Up to `most` items that the holder was the last to get and the node does not hold, and their copies so far.
static bool find_items(const holding_t *holder, const holding_t *node, double most, sched_range_t *items,
                       int *copy)
{
    for (*copy = 0; *copy < RULES_MAX_COPIES; ++*copy) {
        if (holder->copyable[*copy].count == 0)
            continue;
        *items = holder->copyable[*copy].each[0];
        if (items->hi - items->lo > most)
            items->hi = items->lo + (int64_t)most;
        sched_range_t own = sched_ranges_overlap(&node->held, *items);
        if (own.lo == own.hi)
            return true;
    }
    return false;
}

bool copies_lease(account_t *account, sched_copies_t allowed, size_t node, double most, double now_s,
                  sched_range_t *items)
{
    const sched_queue_t *holders = &account->holders;
    size_t best = 0, first = account->next_holder;
    double best_s = 0;
    int copy;
    for (size_t i = 0; i < holders->count && i < RULES_SAMPLE_NODES; i++) {
        size_t other = holders->each[account->next_holder = (first + 1 + i) % holders->count].node;
        double saved_s = gain_s(account, allowed, other, node, now_s);
        if (saved_s > best_s &&
            find_items(&account->nodes[other], &account->nodes[node], most, items, &copy)) {
            best = other;
            best_s = saved_s;
        }
    }
    if (best_s == 0 || !find_items(&account->nodes[best], &account->nodes[node], most, items, &copy))
        return false;
    account_copy(account, node, best, *items, copy);
    // The next idle node may find more among the same holders.
    account->next_holder = first;
    return true;
}
