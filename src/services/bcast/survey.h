// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the sites where Slurm has no topology, by measuring rates between pairs of hosts before a broadcast,
// for as long as that can pay. What is learnt holds for the whole step, and a later broadcast goes on from
// there.
#ifndef DWM_SERVICES_BCAST_SURVEY_H
#define DWM_SERVICES_BCAST_SURVEY_H

#include "overlay/root.h"
#include "services/bcast/messages.h"

typedef struct survey survey_t;

// `on_end` is called when the hosts' places have been set.
survey_t *survey_create(root_t *root, void (*on_end)(void *owner), void *owner);
// Returns whether it has begun to measure, or has at once come to an end.
bool survey_begin(survey_t *survey, uint64_t cast_bytes, bool root_is_source);
bool survey_is_running(const survey_t *survey);
void survey_abandon(survey_t *survey);
void survey_note(survey_t *survey, uint32_t id, const gauge_result_t *result);

// Whether the node's own link is slow.
bool survey_finds_slow(const survey_t *survey, uint32_t id);
// In bytes a second; 0 if it is unknown.
double survey_usual_rate(const survey_t *survey);

#endif
