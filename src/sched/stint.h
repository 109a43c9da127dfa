// SPDX-License-Identifier: GPL-2.0-or-later
// A command while it runs, as the planner follows it: when to look whether it computes, and what it teaches
// about like commands. Pure.
#ifndef DWM_SCHED_STINT_H
#define DWM_SCHED_STINT_H

#include "sched/outlook.h"

typedef struct stint {
    stay_t stay;
    uint32_t id;
    outlook_t *node;
    const likeness_t *likeness;
    bool is_paused, was_paused;
    double began_s, look_s;
    double seen_s, seen_progress_s; // at the last look's answer
    double computing_s, waiting_s;  // of its length, by the looks
    LIST_ENTRY(stint) entry;
} stint_t;

// Start with the first set.
typedef struct {
    estimates_t *estimates;
    LIST_HEAD(, stint) all;
    double look_s; // no look is due before
} stints_t;

// Set the stay and the next three first.
void stint_begin(stints_t *stints, stint_t *stint, double now_s);
// `run_s` is NAN if it says nothing of the command's length. Returns whether it has.
bool stint_end(stints_t *stints, stint_t *stint, double run_s, double now_s);
void stint_set_paused(stint_t *stint, bool is_paused, double now_s);
void stint_note_seen(stints_t *stints, stint_t *stint, bool computes, double now_s);
// Calls the function for a few of those that are due a look. Returns when the next is.
double stints_look(stints_t *stints, void (*look)(void *owner, uint32_t id), void *owner, double now_s);

#endif
