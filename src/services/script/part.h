// SPDX-License-Identifier: GPL-2.0-or-later
// A part of a job's work that gets one report: an mpirun with the steps that it has started, or the rest of
// what the script does.
#ifndef DWM_SERVICES_SCRIPT_PART_H
#define DWM_SERVICES_SCRIPT_PART_H

#include "services/script/roster.h"

typedef struct part part_t;

// `span` measures it on this host, and may be NULL. `user` is its number in the roster.
part_t *part_create(roster_t *roster, uint32_t user, meter_span_t *span);
void part_destroy(part_t *part);

// It has so many ranks on this host now.
void part_note_ranks(part_t *part, uint32_t ranks);
// This host is shared, and its owner has needed it for so many more seconds.
void part_note_yield(part_t *part, double seconds);
// Its time stands still. Only the first call counts.
void part_end(part_t *part);
bool part_has_ended(const part_t *part);

// Makes room for a step's nodes, and returns the place of the first.
size_t part_add_step(part_t *part, uint32_t nodes);
void part_take_node(part_t *part, size_t first, const script_node_t *node);

// Whether it has had a rank here, or a step.
bool part_has_begun(const part_t *part);
// `report` has its heading. A part that has just been reported, ahead of Slurm's SIGKILL, is not again.
void part_report(part_t *part, report_t report);

#endif
