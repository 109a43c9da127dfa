// SPDX-License-Identifier: GPL-2.0-or-later
// The end game of a run that asks for its slots. A command's floor is the least speed of a node that may have
// it. It keeps the command from nodes that would take longer over it than the faster ones over all that is
// left.
//
// A command's length is its estimate by --longest-first, or else its -t. Its work is that times its CPUs.
#ifndef DWM_SDWM_RUN_FARM_FLOORS_H
#define DWM_SDWM_RUN_FARM_FLOORS_H

#include "sdwm/run/farm/crew.h"
#include "sdwm/run/farm/waiting.h"

typedef struct floors floors_t;

typedef struct {
    double unstarted_work;
    double computing; // the share of their time that the commands do
} floors_basis_t;

floors_t *floors_create(crew_t *crew);
// The commands that it is shown stand for those in the backlog.
void floors_note(floors_t *floors, const job_t *job);
double floors_work(const floors_t *floors, const job_t *job);
double floors_waiting_work(const floors_t *floors, const waiting_t *waiting);

// Call it when commands have started or ended. It costs nothing until a floor depends on them.
void floors_forget(floors_t *floors);
// 0 for any node. Unless the command `is_new`, nodes where the run has nothing count as being others'.
double floors_of(floors_t *floors, const job_t *job, floors_basis_t basis, bool is_new);

#endif
