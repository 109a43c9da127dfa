// SPDX-License-Identifier: GPL-2.0-or-later
// What a program has lost, and whether its answer is still sure to be whole. Pure. A verdict is why the
// program cannot go on, or NULL if it can.
#ifndef DWM_SERVICES_COLLECTIVE_ROOT_LOSSES_H
#define DWM_SERVICES_COLLECTIVE_ROOT_LOSSES_H

#include "sched/ranges.h"
#include "wire/call.h"
#include "wire/protocol.h"

// Start from {0}.
typedef struct {
    uint32_t tasks, nodes; // the second counts only those that were lost whole
    bool has_rank_0;
    sched_ranges_t ranks;
    char first[WIRE_TEXT_BYTES]; // such as "rank 3 on n2 died"
    sched_range_t *fatal;        // the items that tasks died in, in the current loop
    size_t fatal_count;
} losses_t;

void losses_note_task(losses_t *losses, uint32_t rank, const char *loss);
void losses_note_node(losses_t *losses, bool has_rank_0, const char *loss);
bool losses_have_rank(const losses_t *losses, int64_t rank);

// For the work that is open.
const char *losses_judge_work(const losses_t *losses, const wire_call_t *work);

typedef struct {
    uint32_t last_flags; // of the last work
    bool source_is_lost; // of a broadcast
    bool leader_is_lost; // and all that are left are in the call
} losses_context_t;

// For a call that comes after the losses.
const char *losses_judge_call(const losses_t *losses, const wire_call_t *call, losses_context_t context);
// A task has died in these items. Returns whether they kill task after task, and then says so in `verdict`.
bool losses_find_killer(losses_t *losses, sched_range_t items, uint32_t ranks, char verdict[WIRE_TEXT_BYTES]);

// For the report of a program that has finished all the same. NULL if nothing was lost.
const char *losses_describe(const losses_t *losses, char *text, size_t size);

#endif
