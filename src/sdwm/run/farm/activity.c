// SPDX-License-Identifier: GPL-2.0-or-later
// A benchmark says how fast a node computes, which does not matter to a command that sleeps, downloads or
// runs on a GPU. So the workers are asked now and then what their commands are doing, and a node counts as
// slow only for the share of the time that they compute.
#include <math.h>

#include "common/clock.h"
#include "sdwm/run/farm/farm.h"

// Looks are this far apart: the least just after slow slots have been left idle, and then more and more.
static const double LEAST_GAP_S = 0.04, MOST_GAP_S = 1, GAP_SHARE = 0.125;
// Commands count as computing until they have been seen to wait for several times this long.
#define PRESUMED_S 0.02
// What was seen fades over this time, or over two commands if that is longer.
static const double LEAST_MEMORY_S = 1;
// Keeps the share above 0.
static const double LEAST_S = 1e-6;

enum {
    SLOTS_A_LOOK = 8
};

static struct {
    double fastest; // 0 before the first call
    bool matters;
    double computing_s, waiting_s; // as they would be on the fastest node
    double answer_s;               // what one answer to the latest look stands for
    double looked_s, withheld_s;   // the second is when slots began to be left idle, or 0
    uint32_t next_slot;
} seen = {.computing_s = PRESUMED_S};

void activity_note(farm_t *farm, const slot_t *slot, activity_t activity)
{
    if (activity == ACTIVITY_COMPUTES)
        seen.computing_s += seen.answer_s * slot_node(farm, slot)->speed / seen.fastest;
    else
        seen.waiting_s += seen.answer_s;
}

static double memory_s(const farm_t *farm)
{
    double busy_s = 0;
    for (uint32_t i = 0; i < farm->node_count; i++)
        busy_s += farm->nodes[i].busy_s;
    uint64_t ended = farm->ledger.counts.succeeded + farm->ledger.counts.failed;
    return ended ? fmax(LEAST_MEMORY_S, 2 * busy_s / ended) : INFINITY;
}

static void look(farm_t *farm, double gap_s)
{
    double kept = exp(-gap_s / memory_s(farm));
    seen.computing_s = fmax(kept * seen.computing_s, LEAST_S);
    seen.waiting_s *= kept;
    uint32_t count = fmin(farm->busy_slots, SLOTS_A_LOOK);
    seen.answer_s = gap_s / count;
    while (count > 0) {
        slot_t *slot = &farm->slots[seen.next_slot];
        seen.next_slot = (seen.next_slot + 1) % farm->slot_count;
        if (!STAILQ_EMPTY(&slot->runs)) {
            deal_tell(farm, slot, MAIL_LOOK);
            count--;
        }
    }
}

static void begin(const farm_t *farm)
{
    seen.matters = pace_varies(farm);
    for (uint32_t i = 0; i < farm->node_count; i++)
        seen.fastest = fmax(seen.fastest, farm->nodes[i].speed);
}

void activity_apply(farm_t *farm)
{
    if (seen.fastest == 0)
        begin(farm);
    if (seen.matters)
        pace_review(farm, seen.computing_s / (seen.computing_s + seen.waiting_s));
}

double activity_tend(farm_t *farm)
{
    double now_s = clock_now_s();
    if (!seen.matters || farm->busy_slots == 0 || sched_free(farm->sched) == 0) {
        seen.looked_s = seen.withheld_s = 0;
        return INFINITY;
    }
    if (seen.looked_s == 0)
        seen.looked_s = now_s;
    if (farm->busy_slots == farm->filled_slots)
        seen.withheld_s = 0;
    else if (seen.withheld_s == 0)
        seen.withheld_s = now_s;
    double gap_s = MOST_GAP_S;
    if (seen.withheld_s > 0)
        gap_s = fmin(gap_s, fmax(LEAST_GAP_S, GAP_SHARE * (seen.looked_s - seen.withheld_s)));
    if (now_s >= seen.looked_s + gap_s) {
        look(farm, fmin(now_s - seen.looked_s, MOST_GAP_S));
        seen.looked_s = now_s;
    }
    return seen.looked_s + gap_s;
}
