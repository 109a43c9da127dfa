// SPDX-License-Identifier: GPL-2.0-or-later
// The job's nodes, and who has used each. A user is the script, a step or an mpirun, and has a number above
// 0.
#ifndef DWM_SERVICES_SCRIPT_ROSTER_H
#define DWM_SERVICES_SCRIPT_ROSTER_H

#include "services/script/messages.h"
#include "services/usage/usage.h"

typedef struct roster roster_t;

roster_t *roster_create(const launch_t *launch);
// Whether the script's host is one of the job's nodes, which under salloc it seldom is.
bool roster_has_own_node(const roster_t *roster);
// That host as it is now, with no share yet.
script_node_t roster_own_node(const roster_t *roster);

void roster_note_use(roster_t *roster, const script_node_t *node, uint32_t user);
// Something has used nodes, and it is not known which.
void roster_note_unknown_use(roster_t *roster);

// What one user has done. Its ranks count as tasks. A node may have several shares.
typedef struct {
    uint32_t user;
    double started_s, ended_s;
    const script_node_t *nodes;
    size_t count;
} roster_work_t;

// Prints and saves a report on all the job's nodes. `report` has its heading.
void roster_report(roster_t *roster, report_t report, const roster_work_t *work);

#endif
