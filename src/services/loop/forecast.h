// SPDX-License-Identifier: GPL-2.0-or-later
// Warns, once in a step, if a loop will not end in the time that the job has.
#ifndef DWM_SERVICES_LOOP_FORECAST_H
#define DWM_SERVICES_LOOP_FORECAST_H

#include "sched/sched.h"
#include "services/collective/program.h"

typedef struct forecast forecast_t;

forecast_t *forecast_create(root_t *root, const program_t *program, const sched_t *sched);
// Call it as each loop begins.
void forecast_watch(forecast_t *forecast);

#endif
