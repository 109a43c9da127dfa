// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/dealer.h"

#include <math.h>
#include <stdlib.h>

#include "sched/queue.h"
#include "sched/rules.h"

struct dealer {
    rates_t rates;
    sched_queue_t askers;    // those that ask ahead first, then by speed
    sched_queue_t originals; // whose running command may be copied
    size_t next_original;
    double copy_look_s; // until then, nothing is worth a copy
    uint32_t busy, most_busy;
    double wake_s;
    double scale; // the speed that counts as 1
    pace_t *paces;
};

dealer_t *dealer_create(const double *speeds, size_t slots, uint32_t most_busy)
{
    dealer_t *dealer = calloc(1, sizeof *dealer);
    if (!dealer || !(dealer->paces = calloc(slots + 1, sizeof(pace_t))) ||
        !sched_queue_init(&dealer->askers, slots) || !sched_queue_init(&dealer->originals, slots)) {
        dealer_destroy(dealer);
        return NULL;
    }
    dealer->rates = (rates_t){.each = dealer->paces, .count = slots};
    dealer->most_busy = most_busy;
    for (size_t i = 0; i < slots; i++) {
        dealer->paces[i].speed = speeds[i];
        dealer->scale = fmax(dealer->scale, speeds[i]);
    }
    rates_begin(&dealer->rates);
    return dealer;
}

void dealer_destroy(dealer_t *dealer)
{
    if (!dealer)
        return;
    sched_queue_free(&dealer->askers);
    sched_queue_free(&dealer->originals);
    free(dealer->paces);
    free(dealer);
}

bool dealer_add_slots(dealer_t *dealer, size_t slots, double speed, uint32_t most_busy)
{
    rates_t *rates = &dealer->rates;
    pace_t *paces = reallocarray(dealer->paces, rates->count + slots + 1, sizeof *paces);
    if (paces)
        rates->each = dealer->paces = paces;
    if (!paces || !sched_queue_grow(&dealer->askers, rates->count, slots) ||
        !sched_queue_grow(&dealer->originals, rates->count, slots))
        return false;
    if (rates->count == 0)
        dealer->scale = speed;
    while (slots-- > 0)
        paces[rates->count++] = (pace_t){.speed = speed / dealer->scale, .trust = 1};
    dealer->most_busy = most_busy;
    return true;
}

void dealer_ask(dealer_t *dealer, size_t slot)
{
    const pace_t *pace = &dealer->paces[slot];
    if (pace->slots > 0)
        sched_queue_put(&dealer->askers, slot, pace->held ? INFINITY : rates_speed(&dealer->rates, pace));
}

void dealer_set_open(dealer_t *dealer, size_t slot, bool is_open)
{
    rates_set_slots(&dealer->rates, &dealer->paces[slot], is_open);
    if (!is_open)
        sched_queue_drop(&dealer->askers, slot);
}

void dealer_set_speed(dealer_t *dealer, size_t slot, double speed)
{
    rates_set_speed(&dealer->rates, &dealer->paces[slot], speed);
    if (dealer->askers.places[slot])
        dealer_ask(dealer, slot);
}

void dealer_allow_copy(dealer_t *dealer, size_t slot, bool is_allowed)
{
    if (is_allowed)
        sched_queue_put(&dealer->originals, slot, 0);
    else
        sched_queue_drop(&dealer->originals, slot);
}

void dealer_note_given(dealer_t *dealer, size_t slot, double now_s)
{
    pace_t *pace = &dealer->paces[slot];
    sched_queue_drop(&dealer->askers, slot);
    if (pace->held++ > 0)
        return;
    pace->since_s = now_s;
    dealer->busy++;
}

void dealer_note_returned(dealer_t *dealer, size_t slot)
{
    pace_t *pace = &dealer->paces[slot];
    pace->is_behind = true;
    if (--pace->held == 0)
        dealer->busy--;
}

// A closed slot may be resting, and then its time says nothing.
void dealer_note_ended(dealer_t *dealer, size_t slot, double run_s, double now_s)
{
    pace_t *pace = &dealer->paces[slot];
    dealer_note_returned(dealer, slot);
    pace->is_behind = false;
    pace->since_s = now_s;
    if (isfinite(run_s) && run_s >= 0 && pace->slots > 0)
        rates_measure(&dealer->rates, pace, (measure_t){1, run_s});
}

static bool deal_waiting(dealer_t *dealer, uint64_t waiting, double now_s, dealer_move_t *move)
{
    const rates_t *rates = &dealer->rates;
    while (dealer->askers.count > 0) {
        size_t slot = dealer->askers.each[0].node;
        const pace_t *pace = &dealer->paces[slot];
        bool is_idle = pace->held == 0;
        if (is_idle && dealer->busy >= dealer->most_busy)
            return false;
        bool is_due = rules_items_due(rates, pace, is_idle, waiting, now_s) > 0;
        // If the fastest idle slot should wait, so should the others.
        if (!is_due && is_idle) {
            dealer->wake_s = now_s + rules_look_s(rates, pace);
            return false;
        }
        sched_queue_drop(&dealer->askers, slot);
        if (is_due) {
            uint64_t count = fmin(waiting, fmax(1, rules_lease_items(rates, pace, waiting)));
            *move = (dealer_move_t){slot, count, .keep_s = rules_keep_s(rates, pace, pace->held + count)};
            return true;
        }
    }
    return false;
}

// Each call looks at a sample of the originals, and the next at the following ones.
static bool find_original(dealer_t *dealer, const pace_t *pace, double now_s, size_t *original)
{
    const sched_queue_t *originals = &dealer->originals;
    size_t first = dealer->next_original;
    double best_s = 0;
    for (size_t i = 0; i < originals->count && i < RULES_SAMPLE_NODES; i++) {
        size_t other = originals->each[dealer->next_original = (first + 1 + i) % originals->count].node;
        double saved_s = rules_copy_gain_s(&dealer->rates, &dealer->paces[other], pace, now_s);
        if (saved_s > best_s) {
            *original = other;
            best_s = saved_s;
        }
    }
    // The next idle slot may find more among the same.
    if (best_s > 0)
        dealer->next_original = first;
    return best_s > 0;
}

// A search that has found nothing is not repeated for each command that ends.
static bool deal_copy(dealer_t *dealer, double now_s, dealer_move_t *move)
{
    sched_queue_t *askers = &dealer->askers;
    while (askers->count > 0 && dealer->paces[askers->each[0].node].held > 0)
        sched_queue_drop(askers, askers->each[0].node);
    if (askers->count == 0 || dealer->originals.count == 0 || dealer->busy >= dealer->most_busy)
        return false;
    *move = (dealer_move_t){.slot = askers->each[0].node};
    const pace_t *pace = &dealer->paces[move->slot];
    if (now_s >= dealer->copy_look_s && find_original(dealer, pace, now_s, &move->original)) {
        move->keep_s = rules_keep_s(&dealer->rates, pace, 1);
        sched_queue_drop(askers, move->slot);
        return true;
    }
    if (now_s >= dealer->copy_look_s)
        dealer->copy_look_s = now_s + rules_copy_look_s(&dealer->rates, dealer->originals.count) / 4;
    dealer->wake_s = dealer->copy_look_s;
    return false;
}

bool dealer_next(dealer_t *dealer, uint64_t waiting, double now_s, dealer_move_t *move)
{
    dealer->wake_s = INFINITY;
    return waiting > 0 ? deal_waiting(dealer, waiting, now_s, move) : deal_copy(dealer, now_s, move);
}

double dealer_wake_s(const dealer_t *dealer)
{
    return dealer->wake_s;
}

double dealer_left_s(const dealer_t *dealer, uint64_t waiting)
{
    double rate = rates_total(&dealer->rates);
    return rate > 0 ? waiting / rate : 0;
}
