// SPDX-License-Identifier: GPL-2.0-or-later
// Whether a run that had one command to a task has left CPUs idle.
#ifndef DWM_SERVICES_COMMANDS_IDLE_H
#define DWM_SERVICES_COMMANDS_IDLE_H

#include "report/report.h"
#include "services/commands/messages.h"
#include "services/executors/executors.h"

// It counts the job's own nodes. All is 0 unless -c would have done much better.
report_idle_cpus_t idle_cpus_of(const executors_t *executors, const run_close_t *summary);

#endif
