// SPDX-License-Identifier: GPL-2.0-or-later
// The cgroups that Slurm has made for the caller's step, where it makes any.
#ifndef DWM_METER_CGROUP_H
#define DWM_METER_CGROUP_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    char mark[512];     // how a line of /proc/PID/cgroup begins for the step's processes; or ""
    char cpu_file[600]; // or ""
} cgroup_t;

// `cgroups` is the text of /proc/self/cgroup, v1 or v2.
cgroup_t cgroup_of_step(const char *cgroups);
bool cgroup_has(const cgroup_t *cgroup, pid_t pid);
// The CPU time of all that has ever run in it; 0 if that is not kept.
double cgroup_cpu_s(const cgroup_t *cgroup);

#endif
