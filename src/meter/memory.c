// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/memory.h"

#include <math.h>

#include "meter/cost.h"

// Bounds that are this close need no refining.
static const double CLOSE_ENOUGH = 1.03;
static const double ROUND_EVERY_S = 0.5;
// The kernel's time to go through pages of 4 KiB.
static const double SHARE_S_PER_BYTE = 4e-12;
// The broker has other work.
static const double LONGEST_TURN_S = 0.05;

static double all_of(resident_t resident)
{
    return resident.anonymous + resident.mapped;
}

// What no other process can have, unless it is a copy of this one.
static double own_bytes(const member_t *member)
{
    return fmax(0, member->resident.anonymous - (member->stat.is_copy ? member->inherited_bytes : 0));
}

// What it has allocated since the reading is its own. What it has mapped since may be anyone's.
static double share_bytes(const member_t *member)
{
    resident_t then = member->share.then, now = member->resident;
    if (!member->share.bytes)
        return own_bytes(member);
    double bytes = member->share.bytes + now.anonymous - then.anonymous + fmin(0, now.mapped - then.mapped);
    return fmin(fmax(bytes, 0), all_of(now));
}

typedef struct {
    double least, most, shares, spikes;
} sums_t;

static sums_t add_up(const family_t *family, unsigned claim)
{
    sums_t sums = {0};
    double own = 0, mapped = 0;
    for (size_t i = 0; i < family->count; i++) {
        const member_t *member = family->members[i];
        if (!family_counts(member, claim))
            continue;
        own += own_bytes(member);
        mapped = fmax(mapped, member->resident.mapped);
        sums.least = fmax(sums.least, all_of(member->resident));
        sums.most += all_of(member->resident);
        sums.shares += share_bytes(member);
        sums.spikes += member->spike_bytes;
    }
    sums.least = fmax(sums.least, own + mapped);
    return sums;
}

double memory_bytes(const family_t *family, unsigned claim)
{
    sums_t sums = add_up(family, claim);
    return fmax(sums.least, sums.shares) + sums.spikes;
}

// A copy begins with the pages, and the size, of its original.
static void note_inheritance(member_t *member)
{
    resident_t original = member->parent ? member->parent->resident : (resident_t){0};
    if (!original.peak)
        original = member->resident;
    member->inherited_bytes =
        fmin(member->resident.anonymous, fmax(original.anonymous, original.peak - original.mapped));
    if (member->stat.is_copy && member->resident.peak <= original.peak)
        member->spike_bytes = 0;
}

// A new copy may be about to run another program, and until then have the very memory of its parent.
static void begin_round(memory_t *memory, const family_t *family)
{
    sums_t sums = add_up(family, FAMILY_ALL);
    memory->is_in_round = sums.most > CLOSE_ENOUGH * sums.least;
    for (size_t i = 0; i < family->count; i++) {
        member_t *member = family->members[i];
        member->is_share_due =
            memory->is_in_round && !member->is_left_out && !(member->is_new && member->stat.is_copy);
        member->next_share = (struct share){0};
        if (!memory->is_in_round)
            member->share = member->next_share;
    }
}

// Returns whether all have been read.
static bool continue_round(memory_t *memory, const family_t *family)
{
    double turn_s = 0;
    for (size_t i = 0; i < family->count; i++) {
        member_t *member = family->members[i];
        if (!member->is_share_due)
            continue;
        if (turn_s > LONGEST_TURN_S || memory->credit_s < SHARE_S_PER_BYTE * all_of(member->resident))
            return false;
        double before_s = cost_so_far_s();
        member->next_share = member_read_share(member);
        member->is_share_due = false;
        double cost_s = cost_so_far_s() - before_s;
        memory->credit_s -= cost_s;
        turn_s += cost_s;
    }
    return true;
}

// Shares are only good together: one that was read before a fork would count the shared pages again.
void memory_refine(memory_t *memory, const family_t *family, double now_s, double allowance_s)
{
    for (size_t i = 0; i < family->count; i++)
        if (family->members[i]->is_new)
            note_inheritance(family->members[i]);
    memory->credit_s += allowance_s;
    if (!memory->is_in_round && now_s >= memory->next_round_s)
        begin_round(memory, family);
    if (!memory->is_in_round || !continue_round(memory, family))
        return;
    for (size_t i = 0; i < family->count; i++)
        family->members[i]->share = family->members[i]->next_share;
    memory->is_in_round = false;
    memory->next_round_s = now_s + ROUND_EVERY_S;
}
