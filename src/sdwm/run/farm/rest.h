// SPDX-License-Identifier: GPL-2.0-or-later
// A node whose owner needs it gets no commands, and its workers soon hand back those that wait. A command
// that is already running there goes on, but very slowly. When no other work is left, that command is killed
// and run again elsewhere.
#ifndef DWM_SDWM_RUN_FARM_REST_H
#define DWM_SDWM_RUN_FARM_REST_H

#include "sdwm/run/farm/suspects.h"

typedef struct rest rest_t;

rest_t *rest_create(crew_t *crew, const suspects_t *suspects);
// The crew has one more.
void rest_add_host(rest_t *rest);
void rest_note(rest_t *rest, const run_owner_t *news);
// `has_waiting` if other commands could use an idle slot. Returns when it is next due.
double rest_tend(rest_t *rest, bool may_start, bool has_waiting);

#endif
