// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/farm/activity.h"

#include <math.h>

#include "common/clock.h"

// Looks are this far apart: the least just after slow slots have been left idle, and then more and more.
static const double LEAST_GAP_S = 0.04, MOST_GAP_S = 1, GAP_SHARE = 0.125;
// Commands count as computing until they have been seen to wait for several times this long.
static const double PRESUMED_S = 0.02;
// What was seen fades over this time, or over two commands if that is longer.
static const double LEAST_MEMORY_S = 1;
// Keeps the share above 0.
static const double LEAST_S = 1e-6;

enum {
    SLOTS_A_LOOK = 8
};

activity_t activity_begin(crew_t *crew)
{
    return (activity_t){crew, crew->slot_count ? crew->slots[0].host->speed : 0, .computing_s = PRESUMED_S};
}

void activity_add_host(activity_t *activity, const host_t *host)
{
    activity->fastest = fmax(activity->fastest, host->speed);
}

void activity_note(activity_t *activity, const slot_t *slot, bool computes)
{
    if (computes)
        activity->computing_s += activity->answer_s * slot->host->speed / activity->fastest;
    else
        activity->waiting_s += activity->answer_s;
}

double activity_computing_share(const activity_t *activity)
{
    return activity->computing_s / (activity->computing_s + activity->waiting_s);
}

static double memory_s(const crew_t *crew, uint64_t ended)
{
    double busy_s = 0;
    for (uint32_t id = 0; id < crew->host_count; id++)
        busy_s += crew->hosts[id].busy_s;
    return ended ? fmax(LEAST_MEMORY_S, 2 * busy_s / ended) : INFINITY;
}

static void look(activity_t *activity, double gap_s, uint64_t ended)
{
    crew_t *crew = activity->crew;
    double kept = exp(-gap_s / memory_s(crew, ended));
    activity->computing_s = fmax(kept * activity->computing_s, LEAST_S);
    activity->waiting_s *= kept;
    uint32_t count = fmin(crew->busy, SLOTS_A_LOOK);
    activity->answer_s = gap_s / count;
    while (count > 0) {
        slot_t *slot = &crew->slots[activity->next_slot];
        activity->next_slot = (activity->next_slot + 1) % crew->slot_count;
        if (slot_running(slot)) {
            crew_order(crew, slot, MSG(order_look));
            count--;
        }
    }
}

double activity_tend(activity_t *activity, uint64_t waiting, uint64_t ended, bool withholds)
{
    const crew_t *crew = activity->crew;
    double now_s = clock_now_s();
    if (crew->busy == 0 || waiting == 0) {
        activity->looked_s = activity->withheld_s = 0;
        return INFINITY;
    }
    if (activity->looked_s == 0)
        activity->looked_s = now_s;
    if (!withholds)
        activity->withheld_s = 0;
    else if (activity->withheld_s == 0)
        activity->withheld_s = now_s;
    double gap_s = MOST_GAP_S;
    if (activity->withheld_s > 0)
        gap_s = fmin(gap_s, fmax(LEAST_GAP_S, GAP_SHARE * (activity->looked_s - activity->withheld_s)));
    if (now_s >= activity->looked_s + gap_s) {
        look(activity, fmin(now_s - activity->looked_s, MOST_GAP_S), ended);
        activity->looked_s = now_s;
    }
    return activity->looked_s + gap_s;
}
