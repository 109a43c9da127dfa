// SPDX-License-Identifier: GPL-2.0-or-later
// What a run's report says of its end. Pure.
#ifndef DWM_SERVICES_COMMANDS_OUTCOME_H
#define DWM_SERVICES_COMMANDS_OUTCOME_H

#include "services/usage/usage.h"

// Start from {0}.
typedef struct {
    // Workers that have died, and nodes that are lost, during the run.
    uint32_t losses;
    char first_loss[WIRE_TEXT_BYTES];
    double first_loss_s;

    // From the client, unless it has gone without a word.
    bool is_told, is_whole, has_failures;
    int signal;
    char set_aside[WIRE_TEXT_BYTES];
    bool has_no_worker;
    double ended_s;

    char problem[2 * WIRE_TEXT_BYTES], recovered[3 * WIRE_TEXT_BYTES];
} outcome_t;

void outcome_note_loss(outcome_t *outcome, const char *text, double now_s);
// `has_lost_some_nodes` if some are lost, but not all. The texts lie in `outcome`.
record_outcome_t outcome_describe(outcome_t *outcome, bool has_lost_some_nodes);
// Whether the step has failed with it, beyond what the client's exit status says.
bool outcome_is_failure(const outcome_t *outcome);

#endif
