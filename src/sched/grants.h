// SPDX-License-Identifier: GPL-2.0-or-later
// Shares a job's slots among its runs. Pure: the caller supplies the time and the news.
//
// A grant is the right to send commands to a slot. A run that is alone holds all the slots that it may use.
// Runs that compete get equal numbers, as far as they want them, and the fastest that are idle. A grant can
// be revoked without a word from its run, and the slot passes on once that run's commands have left it. So a
// run that is stopped or blocked keeps no idle slot from the others.
#ifndef DWM_SCHED_GRANTS_H
#define DWM_SCHED_GRANTS_H

#include "sched/slots.h"

typedef struct grants grants_t;
// One run's part.
typedef struct claim claim_t;

typedef void grants_tell_f(void *run, uint32_t slot, bool is_granted);

// Both give NULL if memory runs out. `slots` must last.
grants_t *grants_create(const slots_t *slots, grants_tell_f *tell);
claim_t *grants_join(grants_t *grants, void *run, uint32_t most_slots);
// Only once all runs have left. Takes NULL too.
void grants_destroy(grants_t *grants);
// Only once it is closed and has no commands left.
void grants_leave(claim_t *claim);

// How many slots the run could keep busy.
void grants_want(claim_t *claim, uint32_t slots);
// Whether it is to have none on this node.
void grants_shun(claim_t *claim, uint32_t node, bool shuns);
// It gives up all, and gets no more.
void grants_close(claim_t *claim);

// Counts commands that the run sends to a slot. Returns false, and counts none, unless it holds the grant.
bool grants_note_sent(claim_t *claim, uint32_t slot, uint32_t commands);
// So many of the slot's commands have ended or come back.
void grants_note_finished(grants_t *grants, uint32_t slot, uint32_t commands, double now_s);
// The slot is gone for good, with its commands. Nobody is told.
void grants_lose(grants_t *grants, uint32_t slot);

// The run whose commands the slot has, or NULL.
void *grants_user(const grants_t *grants, uint32_t slot);
// Of the run, in all slots.
uint64_t grants_commands(const claim_t *claim);

// Passes idle slots on. Call it after the calls above, and at the time that it returns, which may be
// INFINITY.
double grants_review(grants_t *grants, double now_s);

#endif
