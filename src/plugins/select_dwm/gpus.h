// SPDX-License-Identifier: GPL-2.0-or-later
// Describes nodes by their GPUs, for a job that asks for some, and keeps it to the right ones on each node.
#ifndef DWM_SELECT_GPUS_H
#define DWM_SELECT_GPUS_H

#include "eligible.h"
#include "place/place.h"
#include "table.h"

// These two are parts of a survey, under the table's lock. The first decides whether GPUs count as speed,
// and if so sets the reference. The second then replaces the figures of each node.
void gpus_begin_survey(const job_record_t *job, const partitions_t *partitions, const table_t *table,
                       place_t *place);
void gpus_survey_node(const job_record_t *job, const table_t *table, double now_s, place_t *place,
                      place_node_t *node);
table_scoring_t gpus_scoring(const table_node_t *known, const node_record_t *node);

// After a trial that started the job: narrows the chosen nodes to the GPUs that the policy likes best.
// Returns false if that changes nothing.
bool gpus_narrow(const job_record_t *job, const place_t *place);
// Around each trial: keeps the listed nodes' GPUs that are under the floor, or outside that choice, from
// cons_tres.
void gpus_hide(const place_t *place, bool narrowed, bool hidden);

#endif
