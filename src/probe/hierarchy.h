// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the scheduler's tree of groups into a model of contention: cgroups of v1 or v2, and autogroups.
#ifndef DWM_PROBE_HIERARCHY_H
#define DWM_PROBE_HIERARCHY_H

#include <sys/types.h>

#include "probe/contention.h"

typedef struct {
    const char *root;
    contention_t *model;
    bool is_v2, has_autogroups;
    unsigned root_group;
    uint64_t names[CONTENTION_MAX_GROUPS]; // a hash of each group's path
} hierarchy_t;

// Adds the groups that a job would be in to a new model, and sets its job_group. `root` is put before /proc
// and /sys: "" for this machine.
void hierarchy_open(hierarchy_t *hierarchy, const char *root, contention_t *model);
// Returns the group in which the scheduler has a process. Those that the model lacks are added.
unsigned hierarchy_group_of(hierarchy_t *hierarchy, pid_t pid);

#endif
