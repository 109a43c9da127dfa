// SPDX-License-Identifier: GPL-2.0-or-later
// Runs seeded fault schedules, and counts how they end.
#ifndef DWM_TESTS_FAULTS_SCHEDULES_H
#define DWM_TESTS_FAULTS_SCHEDULES_H

#include "faults.h"
#include "workload.h"

typedef struct {
    uint64_t schedules, successes;
    uint64_t failures; // that broke a promise, each of which is printed with its seed
    uint64_t survivable, survived;
    uint64_t struck[FAULT_KINDS];
} tally_t;

// With `traces` it prints what happens, and the brokers' own messages.
tally_t schedules_run(const workload_t *workload, uint64_t first_seed, uint64_t count, bool traces);

#endif
