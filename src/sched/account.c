// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/account.h"

#include <stdlib.h>

bool account_init(account_t *account, size_t nodes)
{
    *account =
        (account_t){.nodes = calloc(nodes, sizeof(holding_t)), .rates.each = calloc(nodes, sizeof(pace_t))};
    if (!account->nodes || !account->rates.each || !sched_queue_init(&account->holders, nodes))
        return false;
    account->rates.count = nodes;
    return true;
}

static void forget_items(account_t *account)
{
    sched_ranges_free(&account->free);
    for (size_t i = 0; i < account->rates.count; i++) {
        holding_t *node = &account->nodes[i];
        sched_ranges_free(&node->held);
        sched_ranges_free(&node->rivals);
        for (int copy = 0; copy < RULES_MAX_COPIES; copy++)
            sched_ranges_free(&node->copyable[copy]);
        sched_queue_drop(&account->holders, i);
        account->rates.each[i].held = 0;
        account->rates.each[i].is_behind = false;
    }
}

void account_free(account_t *account)
{
    forget_items(account);
    sched_queue_free(&account->holders);
    free(account->nodes);
    free(account->rates.each);
}

static void add(account_t *account, sched_ranges_t *ranges, sched_range_t range)
{
    sched_ranges_add(ranges, range);
    account->failed |= ranges->failed;
}

static void subtract(account_t *account, sched_ranges_t *ranges, sched_range_t range)
{
    sched_ranges_remove(ranges, range);
    account->failed |= ranges->failed;
}

void account_begin(account_t *account, sched_range_t items)
{
    forget_items(account);
    rates_begin(&account->rates);
    add(account, &account->free, items);
    account->undone = account->free.items;
}

// The node now holds these items, as their original or as that copy.
static void grant(account_t *account, size_t index, sched_range_t items, int copy)
{
    holding_t *node = &account->nodes[index];
    add(account, &node->held, items);
    account->rates.each[index].held = node->held.items;
    if (copy == RULES_MAX_COPIES)
        return;
    add(account, &node->copyable[copy], items);
    sched_queue_put(&account->holders, index, 0);
}

static void release(account_t *account, size_t index, sched_range_t items)
{
    holding_t *node = &account->nodes[index];
    subtract(account, &node->held, items);
    account->rates.each[index].held = node->held.items;
    for (int copy = 0; copy < RULES_MAX_COPIES; copy++)
        subtract(account, &node->copyable[copy], items);
    if (node->held.items == 0)
        sched_queue_drop(&account->holders, index);
}

sched_range_t account_lease(account_t *account, size_t node, uint64_t most)
{
    sched_range_t items = sched_ranges_take(&account->free, most);
    if (account->nodes[node].held.items == 0)
        sched_ranges_clear(&account->nodes[node].rivals);
    grant(account, node, items, 0);
    return items;
}

static void note_rival(account_t *account, size_t index, size_t rival)
{
    sched_range_t number = {rival, rival + 1};
    if (!sched_ranges_hold(&account->nodes[index].rivals, number))
        add(account, &account->nodes[index].rivals, number);
}

static void join_race(account_t *account, size_t index, size_t other, sched_range_t items)
{
    sched_range_t shared = sched_ranges_overlap(&account->nodes[other].held, items);
    if (shared.lo == shared.hi)
        return;
    note_rival(account, index, other);
    note_rival(account, other, index);
}

void account_copy(account_t *account, size_t node, size_t holder, sched_range_t items, int copies)
{
    for (size_t rival = 0; sched_ranges_next(&account->nodes[holder].rivals, &rival); rival++)
        join_race(account, node, rival, items);
    join_race(account, node, holder, items);
    subtract(account, &account->nodes[holder].copyable[copies], items);
    grant(account, node, items, copies + 1);
}

// Frees the front of these items, or leaves it to the rivals that hold it too. Returns where it ends.
static int64_t give_up_front(account_t *account, size_t index, sched_range_t items)
{
    const holding_t *node = &account->nodes[index];
    size_t heir = 0, heirs = 0;
    for (size_t rival = 0; sched_ranges_next(&node->rivals, &rival); rival++) {
        sched_range_t shared = sched_ranges_overlap(&account->nodes[rival].held, items);
        if (shared.lo == shared.hi)
            continue;
        if (shared.lo == items.lo) {
            heirs++;
            heir = rival;
        }
        items.hi = shared.lo == items.lo ? shared.hi : shared.lo;
    }
    release(account, index, items);
    if (heirs == 0) {
        add(account, &account->free, items);
    } else if (heirs == 1) {
        release(account, heir, items);
        grant(account, heir, items, 0);
    }
    return items.hi;
}

void account_take_back(account_t *account, size_t node, sched_range_t range)
{
    for (sched_range_t part;
         part = sched_ranges_overlap(&account->nodes[node].held, range), part.lo < part.hi;) {
        range.lo = give_up_front(account, node, part);
        account->rates.each[node].is_behind = true;
    }
}

bool account_commit(account_t *account, size_t index, const sched_ranges_t *done, bool is_sound)
{
    const holding_t *node = &account->nodes[index];
    bool counts = is_sound;
    for (size_t i = 0; i < done->count; i++)
        counts &= sched_ranges_hold(&node->held, done->each[i]);
    for (size_t i = 0; i < done->count && !counts; i++)
        account_take_back(account, index, done->each[i]);
    for (size_t i = 0; i < done->count && counts; i++) {
        release(account, index, done->each[i]);
        for (size_t rival = 0; sched_ranges_next(&node->rivals, &rival); rival++)
            release(account, rival, done->each[i]);
    }
    if (counts)
        account->undone -= done->items;
    return counts;
}
