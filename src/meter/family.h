// SPDX-License-Identifier: GPL-2.0-or-later
// Follows a step's processes from sample to sample, and counts once what each has used, even one that began
// and ended between two samples.
#ifndef DWM_METER_FAMILY_H
#define DWM_METER_FAMILY_H

#include <limits.h>

#include "meter/member.h"
#include "meter/meter.h"
#include "meter/orphans.h"
#include "meter/totals.h"
#include "mpiwait/profiler.h"

// Stands for any claim.
#define FAMILY_ALL UINT_MAX

// Others read only `members` and `count`.
typedef struct {
    member_t **members; // each after its parent
    size_t count, room;
    void *index;
    member_t stepd; // for its children's counters
    meter_reaped_t reaped;
    orphans_t orphans;
    bool is_listed; // whether /proc lists slurmstepd's children
    unsigned long samples, last_pid;
    waiting_t waiting;
    double counted_cpu_s, left_out_cpu_s, top_up_s; // so far
    double new_top_up_s;
} family_t;

void family_open(family_t *family, pid_t stepd);
void family_close(family_t *family);

// `length_s` is the time since the sample before.
void family_sample(family_t *family, double length_s);
// The next sample counts it.
void family_note_reaped(family_t *family, const meter_reaped_t *reaped);
// What the processes of one claim used between the last two samples.
amounts_t family_gains(const family_t *family, unsigned claim);

// Returns NULL for a process that is not the step's.
member_t *family_find(const family_t *family, pid_t pid);
// Gives a claim to a process, and to those below it, now and later. Returns what they have used so far.
amounts_t family_claim(family_t *family, member_t *top, unsigned claim);

static inline bool family_counts(const member_t *member, unsigned claim)
{
    return !member->is_left_out && (claim == FAMILY_ALL || member->claim == claim);
}

#endif
