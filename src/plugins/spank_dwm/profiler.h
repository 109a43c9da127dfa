// SPDX-License-Identifier: GPL-2.0-or-later
// In slurmstepd: starts dwm-profiler, through which the node's broker measures time in MPI.
#ifndef DWM_SPANK_PROFILER_H
#define DWM_SPANK_PROFILER_H

#include <slurm/spank.h>

// In the remote init_post_opt: reads the site's setting, before any plugin can have changed the root folder.
void profiler_init_post_opt(void);
// In task_init_privileged of the task that starts the broker. Returns a close-on-exec socket for the broker,
// or -1 if the site has SampleMPI=no or the start fails.
int profiler_start(spank_t spank);

#endif
