// SPDX-License-Identifier: GPL-2.0-or-later
// Follows a step's processes from sample to sample, and counts once what each has used, even one that began
// and ended between two samples.
#ifndef DWM_METER_TREE_H
#define DWM_METER_TREE_H

#include <limits.h>

#include "meter/account.h"
#include "meter/member.h"
#include "meter/meter.h"
#include "meter/orphans.h"

// Stands for any claim.
#define TREE_ALL UINT_MAX
// The process that watches MPI ranks for the meter.
#define TREE_SAMPLER "dwm-sampler"

// Others read only `members` and `count`.
typedef struct {
    member_t **members; // each after its parent
    size_t count, room;
    void *index;
    member_t stepd; // for its children's counters
    meter_reaped_t reaped;
    orphans_t orphans;
    unsigned long samples, last_pid;
    double ran_s, waited_s;                         // of the threads that were seen, fading with time
    double counted_cpu_s, left_out_cpu_s, top_up_s; // so far
    double new_top_up_s;
} tree_t;

void tree_open(tree_t *tree, pid_t stepd);
void tree_close(tree_t *tree);

void tree_sample(tree_t *tree);
// The next sample counts it.
void tree_note_reaped(tree_t *tree, const meter_reaped_t *reaped);
// What the processes of one claim used between the last two samples.
amounts_t tree_gains(const tree_t *tree, unsigned claim);

// Returns NULL for a process that is not the step's.
member_t *tree_find(const tree_t *tree, pid_t pid);
// Gives a claim to a process, and to those below it, now and later. Returns what they have used so far.
amounts_t tree_claim(tree_t *tree, member_t *top, unsigned claim);

static inline bool tree_counts(const member_t *member, unsigned claim)
{
    return !member->is_left_out && (claim == TREE_ALL || member->claim == claim);
}

#endif
