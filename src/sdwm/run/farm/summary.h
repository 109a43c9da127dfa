// SPDX-License-Identifier: GPL-2.0-or-later
// What the report says of a run's commands.
#ifndef DWM_SDWM_RUN_FARM_SUMMARY_H
#define DWM_SDWM_RUN_FARM_SUMMARY_H

#include "sdwm/run/farm/crew.h"

typedef struct summary summary_t;

summary_t *summary_create(const crew_t *crew);
// The crew has one more.
void summary_add_host(summary_t *summary);
// The job has had its last try, on this node.
void summary_note(summary_t *summary, const job_t *job, const host_t *host);
// Completes the message, and sends it.
void summary_send(const summary_t *summary, run_close_t close);

#endif
