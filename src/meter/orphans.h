// SPDX-License-Identifier: GPL-2.0-or-later
// Finds a step's processes that have lost their parent before the meter has seen them, as daemons do.
#ifndef DWM_METER_ORPHANS_H
#define DWM_METER_ORPHANS_H

#include "meter/cgroup.h"
#include "meter/pids.h"
#include "probe/process.h"

typedef struct {
    pid_t stepd;
    probe_stat_t stat; // of slurmstepd; all 0 if it is hidden
    cgroup_t cgroup;
    pids_t tasks;     // the latest children of slurmstepd
    pids_t strangers; // sorted; those of the last search that are not the step's
} orphans_t;

typedef bool orphans_known_f(const void *context, pid_t pid);

orphans_t orphans_open(pid_t stepd);
void orphans_close(orphans_t *orphans);

void orphans_note_task(orphans_t *orphans, pid_t task);
// Adds those that are not yet known. With `everywhere` it looks at all processes, and so also finds those
// that have a parent: that is for kernels that do not list a process's children.
void orphans_search(orphans_t *orphans, bool everywhere, orphans_known_f *is_known, const void *context,
                    pids_t *found);

#endif
