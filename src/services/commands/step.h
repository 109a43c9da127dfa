// SPDX-License-Identifier: GPL-2.0-or-later
// Under `srun sdwm run`, a run stands for its whole step: its outcome is the step's, and the root writes its
// output in srun's place.
#ifndef DWM_SERVICES_COMMANDS_STEP_H
#define DWM_SERVICES_COMMANDS_STEP_H

#include "services/commands/run.h"

typedef struct step_runs step_runs_t;

step_runs_t *step_runs_create(root_t *root, usage_t *usage);

// Gives the names of rank 0's streams, where the root can stand in for srun.
void step_runs_offer_streams(step_runs_t *step, const char *names[WIRE_STREAM_COUNT]);
// The run hears when it is done. Returns false if the message is out of place.
bool step_runs_print(step_runs_t *step, run_t *run, const run_print_t *print);
// Before any run is destroyed.
void step_runs_forget(step_runs_t *step, const run_t *run);

// The outcome is recorded by the next call, or by the last below, when the nodes that are being killed have
// gone.
void step_runs_note_outcome(step_runs_t *step, const outcome_t *outcome);
// Returns whether the step has failed.
bool step_runs_end(step_runs_t *step);

#endif
