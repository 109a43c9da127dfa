// SPDX-License-Identifier: GPL-2.0-or-later
// What the planner expects of one node: how long a command would take there, and when those that run will
// have ended. Pure.
#ifndef DWM_SCHED_OUTLOOK_H
#define DWM_SCHED_OUTLOOK_H

#include <sys/queue.h>

#include "sched/estimates.h"

// A running command. The caller sets the first two, and may change the second through outlook_revise.
typedef struct stay {
    uint32_t cpus;
    estimate_t estimate;
    double load, began_progress_s;
    LIST_ENTRY(stay) entry;
} stay_t;

// Start with the first three set.
typedef struct {
    double speed;
    uint32_t cpus;
    uint32_t paid_cpus; // that can compute at once, which a quota makes fewer
    LIST_HEAD(, stay) stays;
    double load; // the CPUs' worth that those would use
    // A clock that runs slower while they crowd each other, and the real time at which it was read.
    double progress_s, read_s;
} outlook_t;

void outlook_enter(outlook_t *node, stay_t *stay, double now_s);
void outlook_leave(outlook_t *node, stay_t *stay, double now_s);
void outlook_revise(outlook_t *node, stay_t *stay, estimate_t estimate, double now_s);
// For how long it would have run by now, had it been alone and computed all the time.
double outlook_progress_s(outlook_t *node, const stay_t *stay, double now_s);

// The time that such a command would take on the node if it were alone, and the CPUs' worth that it would
// use.
double outlook_alone_s(const outlook_t *node, const estimate_t *estimate);
double outlook_load(const outlook_t *node, const estimate_t *estimate, uint32_t cpus);
// By what factor computing is slowed, with so much more load. It is 1 or more.
double outlook_crowding(const outlook_t *node, double more_load);

// How long from now until the first, and the last, of its commands is expected to end; 0 if it has none.
typedef struct {
    double first_s, last_s;
} outlook_ends_t;

outlook_ends_t outlook_ends(outlook_t *node, double now_s);

#endif
