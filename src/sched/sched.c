// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/sched.h"

#include <stdlib.h>

#include "sched/copies.h"

static const sched_range_t ALL = {INT64_MIN, INT64_MAX};

typedef struct {
    uint32_t idle;
    double least_items;
} wish_t;

struct sched {
    account_t account;
    sched_copies_t copies;
    double wake_s;
    sched_queue_t askers; // those that ask ahead first, then by speed
    wish_t wishes[];      // by node
};

static pace_t *pace_of(const sched_t *sched, size_t node)
{
    return &sched->account.rates.each[node];
}

sched_t *sched_create(const sched_node_t *nodes, size_t count)
{
    sched_t *sched = calloc(1, sizeof *sched + count * sizeof(wish_t));
    if (!sched || !account_init(&sched->account, count) || !sched_queue_init(&sched->askers, count)) {
        sched_destroy(sched);
        return NULL;
    }
    bool known = true;
    for (size_t i = 0; i < count; i++)
        known &= isfinite(nodes[i].speed) && nodes[i].speed > 0;
    for (size_t i = 0; i < count; i++)
        *pace_of(sched, i) = (pace_t){.slots = nodes[i].slots, .speed = known ? nodes[i].speed : 1};
    return sched;
}

void sched_destroy(sched_t *sched)
{
    if (!sched)
        return;
    account_free(&sched->account);
    sched_queue_free(&sched->askers);
    free(sched);
}

bool sched_failed(const sched_t *sched)
{
    return sched->account.failed;
}

uint64_t sched_undone(const sched_t *sched)
{
    return sched->account.undone;
}

uint64_t sched_free(const sched_t *sched)
{
    return sched->account.free.items;
}

double sched_left_s(const sched_t *sched)
{
    return sched_free(sched) ? sched_free(sched) / rates_total(&sched->account.rates) : 0;
}

double sched_wake_s(const sched_t *sched)
{
    return sched->wake_s;
}

void sched_ask(sched_t *sched, size_t node, uint32_t idle)
{
    const pace_t *pace = pace_of(sched, node);
    sched->wishes[node].idle = idle < pace->slots ? idle : pace->slots;
    if (pace->slots > 0)
        sched_queue_put(&sched->askers, node, idle ? rates_speed(&sched->account.rates, pace) : INFINITY);
}

void sched_begin(sched_t *sched, sched_range_t items)
{
    account_begin(&sched->account, items);
    sched->copies = SCHED_COPY_NONE;
    for (size_t i = 0; i < sched->account.rates.count; i++) {
        sched->wishes[i].least_items = 0;
        sched_ask(sched, i, pace_of(sched, i)->slots);
    }
}

void sched_allow_copies(sched_t *sched, sched_copies_t copies)
{
    if (copies > sched->copies)
        sched->copies = copies;
}

bool sched_commit(sched_t *sched, size_t node, const sched_ranges_t *done, double busy_s, double now_s)
{
    pace_t *pace = pace_of(sched, node);
    bool is_timed = isfinite(busy_s) && busy_s >= 0;
    sched->account.nodes[node].heard_s = now_s;
    if (done->items == 0)
        return is_timed;
    // A loser's time says as much about its speed as a winner's, unless the loop's end has cut it short. A
    // resting node's says nothing.
    if (is_timed && sched_undone(sched) > 0 && pace->slots > 0)
        rates_measure(&sched->account.rates, pace, (measure_t){done->items, busy_s});
    bool counts = account_commit(&sched->account, node, done, is_timed);
    pace->since_s = now_s;
    pace->is_behind = false;
    return counts;
}

void sched_take_back(sched_t *sched, size_t node, sched_range_t range)
{
    account_take_back(&sched->account, node, range);
}

void sched_rest(sched_t *sched, size_t node)
{
    rates_set_slots(&sched->account.rates, pace_of(sched, node), 0);
    sched->wishes[node].idle = 0;
    sched_queue_drop(&sched->askers, node);
}

void sched_set_slots(sched_t *sched, size_t node, uint32_t slots)
{
    if (slots == 0) {
        sched_rest(sched, node);
        sched_take_back(sched, node, ALL);
        return;
    }
    rates_set_slots(&sched->account.rates, pace_of(sched, node), slots);
    if (sched->wishes[node].idle > slots)
        sched->wishes[node].idle = slots;
}

void sched_set_least(sched_t *sched, size_t node, double items)
{
    sched->wishes[node].least_items = items;
}

static void finish_lease(sched_t *sched, sched_lease_t *lease, bool was_empty, double now_s)
{
    pace_t *pace = pace_of(sched, lease->node);
    if (was_empty)
        pace->since_s = sched->account.nodes[lease->node].heard_s = now_s;
    lease->keep_s = rules_keep_s(&sched->account.rates, pace, pace->held);
    sched_queue_drop(&sched->askers, lease->node);
}

static bool lease_free_items(sched_t *sched, double now_s, sched_lease_t *lease)
{
    const rates_t *rates = &sched->account.rates;
    while (sched->askers.count > 0) {
        size_t node = sched->askers.each[0].node;
        const pace_t *pace = pace_of(sched, node);
        const wish_t *wish = &sched->wishes[node];
        double due = rules_items_due(rates, pace, wish->idle, sched_free(sched), now_s);
        if (due > 0) {
            double size =
                fmax(fmax(due, wish->least_items), rules_lease_items(rates, pace, sched_free(sched)));
            bool was_empty = pace->held == 0;
            *lease = (sched_lease_t){.node = node,
                                     .items = account_lease(&sched->account, node, fmin(size, 0x1p63))};
            finish_lease(sched, lease, was_empty, now_s);
            return true;
        }
        // If the fastest idle node should wait, so should the others.
        if (wish->idle > 0) {
            sched->wake_s = now_s + rules_look_s(rates, pace);
            return false;
        }
        sched_queue_drop(&sched->askers, node);
    }
    return false;
}

static bool lease_copies(sched_t *sched, double now_s, sched_lease_t *lease)
{
    sched_queue_t *askers = &sched->askers;
    account_t *account = &sched->account;
    while (askers->count > 0 && sched->wishes[askers->each[0].node].idle == 0)
        sched_queue_drop(askers, askers->each[0].node);
    if (sched->copies == SCHED_COPY_NONE || account->holders.count == 0)
        return false;
    // The fastest may itself hold the items that want a copy, and then the two below it are tried.
    for (size_t i = 0; i < askers->count && i <= RULES_MAX_COPIES; i++) {
        lease->node = askers->each[i].node;
        const pace_t *pace = pace_of(sched, lease->node);
        bool was_empty = pace->held == 0;
        double most = fmax(sched->wishes[lease->node].idle, rules_lease_items(&account->rates, pace, 0));
        if (copies_lease(account, sched->copies, lease->node, most, now_s, &lease->items)) {
            finish_lease(sched, lease, was_empty, now_s);
            return true;
        }
        sched->wake_s = now_s + rules_copy_look_s(&account->rates, account->holders.count);
        if (was_empty)
            break;
    }
    return false;
}

bool sched_next_lease(sched_t *sched, double now_s, sched_lease_t *lease)
{
    sched->wake_s = INFINITY;
    return (sched_free(sched) > 0 ? lease_free_items : lease_copies)(sched, now_s, lease);
}
