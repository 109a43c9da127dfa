// SPDX-License-Identifier: GPL-2.0-or-later
#include "sched/stint.h"

#include <math.h>

enum {
    LOOKS_A_ROUND = 8,
    // Of a kind that is well seen, one command in so many is still looked at early. The others are if they
    // overrun.
    LOOK_SAMPLE = 8,
};

static const double FIRST_LOOK_S = 0.03, LATE_LOOK_S = 0.5;

void stint_begin(stints_t *stints, stint_t *stint, double now_s)
{
    const estimate_t *estimate = &stint->stay.estimate;
    double run_s = estimate->is_known ? outlook_alone_s(stint->node, estimate) : 0;
    bool is_sample = !estimate->is_well_seen || stint->id % LOOK_SAMPLE == 0;
    stint->began_s = stint->seen_s = now_s;
    stint->look_s = now_s + (is_sample ? fmax(FIRST_LOOK_S, run_s / 3) : fmax(LATE_LOOK_S, 2 * run_s));
    stints->look_s = fmin(stints->look_s, stint->look_s);
    LIST_INSERT_HEAD(&stints->all, stint, entry);
    outlook_enter(stint->node, &stint->stay, now_s);
}

// The node's speed and crowding count for the share of the time in which the command computes.
static double length_of(const stint_t *stint, double run_s, double now_s)
{
    double computing = stint->stay.estimate.computing;
    double progress_s = outlook_progress_s(stint->node, &stint->stay, now_s);
    double crowding = progress_s > 0 ? fmax(1, (now_s - stint->began_s) / progress_s) : 1;
    return run_s / (1 - computing + computing * crowding / stint->node->speed);
}

bool stint_end(stints_t *stints, stint_t *stint, double run_s, double now_s)
{
    bool teaches = !stint->was_paused && isfinite(run_s) && run_s >= 0;
    if (teaches)
        estimates_note_length(stints->estimates, stint->likeness, length_of(stint, run_s, now_s));
    if (!stint->is_paused)
        outlook_leave(stint->node, &stint->stay, now_s);
    LIST_REMOVE(stint, entry);
    return teaches;
}

void stint_set_paused(stint_t *stint, bool is_paused, double now_s)
{
    if (stint->is_paused != is_paused)
        (is_paused ? outlook_leave : outlook_enter)(stint->node, &stint->stay, now_s);
    stint->is_paused = is_paused;
    stint->was_paused = true;
}

// What is seen of a long command outweighs its kind.
void stint_note_seen(stints_t *stints, stint_t *stint, bool computes, double now_s)
{
    if (stint->was_paused)
        return;
    double progress_s = outlook_progress_s(stint->node, &stint->stay, now_s);
    double length_s =
        computes ? (progress_s - stint->seen_progress_s) * stint->node->speed : now_s - stint->seen_s;
    stint->seen_s = now_s;
    stint->seen_progress_s = progress_s;
    *(computes ? &stint->computing_s : &stint->waiting_s) += length_s;
    estimates_note_seen(stints->estimates, stint->likeness, computes, length_s);

    estimate_t estimate = estimates_get(stints->estimates, stint->likeness);
    double prior_s = fmin(estimate.length_s, LATE_LOOK_S);
    estimate.computing = (stint->computing_s + prior_s * estimate.computing) /
                         (stint->computing_s + stint->waiting_s + prior_s);
    outlook_revise(stint->node, &stint->stay, estimate, now_s);
}

// A command is looked at again whenever its age has doubled.
double stints_look(stints_t *stints, void (*look)(void *owner, uint32_t id), void *owner, double now_s)
{
    if (LIST_EMPTY(&stints->all))
        return INFINITY;
    if (now_s < stints->look_s)
        return stints->look_s;
    double next_s = INFINITY;
    int looks = 0;
    for (stint_t *stint = LIST_FIRST(&stints->all); stint; stint = LIST_NEXT(stint, entry)) {
        if (stint->was_paused)
            continue;
        if (stint->look_s <= now_s && looks++ < LOOKS_A_ROUND) {
            look(owner, stint->id);
            stint->look_s = now_s + (now_s - stint->began_s);
        }
        next_s = fmin(next_s, stint->look_s);
    }
    return stints->look_s = fmax(next_s, now_s + FIRST_LOOK_S);
}
