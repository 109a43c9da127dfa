// SPDX-License-Identifier: GPL-2.0-or-later
// A node with a missing mount or library fails every command at once, and so would attract the most. A streak
// of failures may as well come from a run of bad inputs, though, and a failed command must not run again to
// find out. So the node is tried with waiting commands from other parts of the list, one at a time. If those
// fail too it gets next to none, and once another node has succeeded with a later command it is set aside.
#ifndef DWM_SDWM_RUN_FARM_SUSPECTS_H
#define DWM_SDWM_RUN_FARM_SUSPECTS_H

#include "sdwm/run/farm/asks.h"
#include "sdwm/run/input/backlog.h"

typedef struct suspects suspects_t;

// Unless it `may_act`, no node is ever barred.
suspects_t *suspects_create(crew_t *crew, backlog_t *backlog, asks_t *asks, bool may_act);
// The crew has one more.
void suspects_add_host(suspects_t *suspects);
// For a run that asks for its slots, which alone has `asks`: a trial has got this one.
void suspects_note_trial(suspects_t *suspects, const slot_t *slot);
// The job has had a try in the slot.
void suspects_note(suspects_t *suspects, const slot_t *slot, const job_t *job);
// Returns when it is next due.
double suspects_review(suspects_t *suspects, bool may_start);

// Whether the node has workers, and no streak of failures.
bool suspects_is_clear(const suspects_t *suspects, const host_t *host);
// Whether any node's fate is open.
bool suspects_are_pending(const suspects_t *suspects);
// The names of those that are set aside, and their workers that live.
const char *suspects_set_aside(const suspects_t *suspects);
uint32_t suspects_slots_aside(const suspects_t *suspects);

#endif
