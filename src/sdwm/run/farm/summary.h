// SPDX-License-Identifier: GPL-2.0-or-later
// What the dispatcher tells the root for the report.
#ifndef DWM_SDWM_RUN_SUMMARY_H
#define DWM_SDWM_RUN_SUMMARY_H

#include "sdwm/run/farm/farm.h"

// For each command's last word. `node` may be NULL for the one that the job's `host` names.
void summary_note(farm_t *farm, const job_t *job, node_t *node);
// Also ends the work. `signal` is the one that stopped the run, or 0.
void summary_send(const farm_t *farm, bool is_whole, int signal);

#endif
