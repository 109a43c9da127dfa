// SPDX-License-Identifier: GPL-2.0-or-later
// Whether brokers that an earlier run has started are fit for a new one.
#ifndef DWM_SERVICES_COMMANDS_ADMISSION_H
#define DWM_SERVICES_COMMANDS_ADMISSION_H

#include "services/commands/messages.h"

// A root beside srun has the hard limits of the run that started it, and cannot raise them. Returns whether
// one of those could end it during this run, where it would not end a root of the run's own.
bool admission_needs_new_root(const run_open_t *request);

#endif
