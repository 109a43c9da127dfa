// SPDX-License-Identifier: GPL-2.0-or-later
// How much memory processes have together. The cheap figures of /proc count a shared page for each process
// that has it, and the exact ones take milliseconds for each GB. So the first give a lower bound at every
// sample, and the second are read as time allows, where they could make a difference.
#ifndef DWM_METER_MEMORY_H
#define DWM_METER_MEMORY_H

#include "meter/family.h"

// Start from {0}.
typedef struct {
    double credit_s; // of CPU time
    double next_round_s;
    bool is_in_round;
} memory_t;

// Call it after each sample, with the CPU time that it may spend now or save for later.
void memory_refine(memory_t *memory, const family_t *family, double now_s, double allowance_s);
// The most that the processes of one claim had between the last two samples.
double memory_bytes(const family_t *family, unsigned claim);

#endif
