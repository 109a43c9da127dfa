// SPDX-License-Identifier: GPL-2.0-or-later
// The program that the modelled ranks run, and the ledger by which it is judged. Each item adds 1 to its own
// place in a reduction, and may send its number as a result, so the totals show a lost or a doubled item.
#ifndef DWM_TESTS_FAULTS_PROGRAM_H
#define DWM_TESTS_FAULTS_PROGRAM_H

#include "cluster.h"
#include "services/collective/messages.h"

enum {
    PROGRAM_MOST_ITEMS = 64,
    PROGRAM_MOST_RESULT_BYTES = 80 << 10, // more than one sealed record
};

typedef struct {
    wire_call_t call;
    uint32_t items;
    double item_s;
    size_t result_bytes; // 0 if it gathers none
    bool polls;
    // In a pool, the first items are the seeds, and each item puts the next `fan` that have no parent yet.
    uint32_t seeds, fan;
} work_plan_t;

// NULL after the last.
const work_plan_t *program_plan(uint32_t work);
// What an item would make of the bound.
double program_item_bound(uint32_t item);
double program_speed(uint32_t node);

// A rank makes its call of this number.
void program_note_call(uint32_t number);
void program_note_item(uint32_t work, uint32_t item);
void program_note_result(uint32_t work, bytes_t result);
void program_note_totals(uint32_t work, uint32_t rank, const program_release_t *release);
// dwm_finalize has returned 0.
void program_note_success(uint32_t rank);
void program_note_error(uint32_t rank, const char *reason);

#endif
