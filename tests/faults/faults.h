// SPDX-License-Identifier: GPL-2.0-or-later
// Draws a schedule's faults, and lets each strike at its moment.
#ifndef DWM_TESTS_FAULTS_FAULTS_H
#define DWM_TESTS_FAULTS_FAULTS_H

#include "cluster.h"

typedef enum {
    // These must not change the outcome.
    FAULT_DELAY,
    FAULT_PAUSE, // of a broker or a link, for less time than anyone waits
    FAULT_OWNER, // needs a shared node for a while
    FAULT_STOP_ROOT,
    // Repeatable work can outlive these.
    FAULT_KILL_TASK,
    FAULT_KILL_BROKER,
    FAULT_STOP_BROKER,
    FAULT_CUT_NODE,
    FAULT_CLOSE_LINK,
    FAULT_SILENCE_LINK,
    FAULT_FLIP_BYTE,
    // Nothing need outlive these.
    FAULT_CUT_ROOT,
    FAULT_KILL_ROOT,
    FAULT_KINDS,
    FAULT_FIRST_HARMFUL = FAULT_KILL_TASK,
    FAULT_FIRST_FATAL = FAULT_CUT_ROOT,
} fault_kind_t;

// What a workload tells of its course. Faults are tied to these, since a time drawn blindly would seldom hit
// the few milliseconds in which a work begins or ends.
typedef enum {
    MOMENT_START,
    MOMENT_ITEM,  // one is begun
    MOMENT_PHASE, // the first task or client has reached the next
    MOMENT_FAULT,
    MOMENT_KINDS,
} moment_t;

typedef struct {
    uint32_t of_kind[FAULT_KINDS];
    uint32_t harmful, fatal;    // the first includes the second
    uint32_t items_before_harm; // that had been begun when the last harmful one struck
} faults_struck_t;

void faults_begin(const cluster_plan_t *cluster, uint32_t items, uint32_t phases);
void faults_note(moment_t moment);
// After each turn: a broker that has read an altered record must have closed its link.
void faults_check_flips(void);
const faults_struck_t *faults_struck(void);
const char *fault_name(fault_kind_t kind);

#endif
