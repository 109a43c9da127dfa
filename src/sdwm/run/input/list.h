// SPDX-License-Identifier: GPL-2.0-or-later
// Settles where a run's commands come from, where the command line alone does not tell.
#ifndef DWM_SDWM_RUN_LIST_H
#define DWM_SDWM_RUN_LIST_H

#include "sdwm/run/options.h"

// Only for the process that reads the list. A lone word may be a list or a command, and --retry-failed may
// have no log yet. Dies if there is nothing to run.
void list_settle(options_t *options, bool input_is_sruns);

#endif
