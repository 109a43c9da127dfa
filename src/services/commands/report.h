// SPDX-License-Identifier: GPL-2.0-or-later
// A run's report: from its client's summary to the record, and from there to the client or a file.
#ifndef DWM_SERVICES_COMMANDS_REPORT_H
#define DWM_SERVICES_COMMANDS_REPORT_H

#include "services/commands/run.h"

// Returns false if the summary is malformed.
bool run_take_summary(run_t *run, const run_close_t *summary, bool has_no_worker);
// Has the client refuse the run if its report cannot be saved. `is_steps` if the report is the whole step's.
void run_check_report(run_t *run, bool is_steps);
// For a run that has no record of its own: tells the client of its end.
void run_end_in_step(run_t *run);
// For a run that has a record of its own: gives its client the report, or saves that for one that has gone.
void run_report(run_t *run);
// Some, but not all.
bool run_root_has_lost_some_nodes(root_t *root);

#endif
